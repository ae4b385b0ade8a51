from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

urlpatterns = [
    path("api/", include("elearn.api.urls")),
    path("admin/login/", RedirectView.as_view(pattern_name="pages:login", query_string=True)),
    path("admin/", admin.site.urls),
    path("lti/", include("elearn.lti.urls")),
    path("authoring/", include("elearn.authoring.urls")),
    path("", include("elearn.operations.urls")),
    path("", include("elearn.pages.urls")),
]
