"""A school's workbooks, down to each question's solution steps and answers."""

import secrets
import uuid

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q

GENERATED_ID_PREFIX = "auto-"


class School(models.Model):
    name = models.CharField(max_length=200, unique=True)

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    """Makes a user a teacher at a school."""

    school = models.ForeignKey(School, models.CASCADE, related_name="memberships")
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="membership")
    is_admin = models.BooleanField(
        "school administrator", default=False, help_text="Manages keys, webhooks and LMS links."
    )

    def __str__(self) -> str:
        return f"{self.user} at {self.school}"


class Workbook(models.Model):
    school = models.ForeignKey(School, models.CASCADE, related_name="workbooks")
    title = models.CharField(max_length=200)
    decimal_comma = models.BooleanField(default=False, help_text="2,5 means two and a half.")
    colon_divides = models.BooleanField(default=False, help_text="6:2 is a division, not a ratio.")
    constants = models.JSONField(
        default=list, blank=True, help_text="Which of e, i, E and I are constants, not variables."
    )
    # R_Prc and R_Ans; null while they wait to be recomputed.
    rates = models.JSONField(null=True, editable=False)
    # New after any change within the workbook, so that workers can cache what they build from it.
    revision = models.UUIDField(default=uuid.uuid4, editable=False)

    class Meta:
        ordering = ["title", "id"]
        constraints = [models.UniqueConstraint("school", "title", name="workbook_title_unique")]

    def __str__(self) -> str:
        return self.title


class Topic(models.Model):
    workbook = models.ForeignKey(Workbook, models.CASCADE, related_name="topics")
    order = models.PositiveIntegerField(default=0)
    title = models.CharField(max_length=300)
    text = models.TextField(blank=True, help_text="The lesson, with maths between $ signs.")

    class Meta:
        ordering = ["order", "id"]

    def __str__(self) -> str:
        return self.title


def new_external_id() -> str:
    """Every question has an id, so that it can be reworded in an export and imported again."""
    return GENERATED_ID_PREFIX + secrets.token_hex(6)


class Question(models.Model):
    """A question, or one part of one. A question with parts is only their shared stem."""

    class Status(models.TextChoices):
        DRAFT = "draft"
        PUBLISHED = "published"
        ARCHIVED = "archived"

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="questions")
    part_of = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="parts")
    order = models.PositiveIntegerField(default=0)
    external_id = models.CharField(max_length=200, default=new_external_id, db_index=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    text = models.TextField(help_text="Maths goes between $ signs.")
    points = models.FloatField(default=1, validators=[MinValueValidator(0)])
    requires_working = models.BooleanField(default=False)
    # The key was recomputed from the wording, by whoever wrote the file that it came from.
    checked = models.BooleanField(default=False)
    ranges = models.TextField("number ranges", blank=True)
    diagram = models.FileField(blank=True)
    diagram_description = models.CharField(max_length=500, blank=True)
    # E; null while it waits to be recomputed.
    extracted = models.JSONField(null=True, editable=False)

    class Meta:
        ordering = ["order", "id"]

    def __str__(self) -> str:
        return self.text[:80]


class SolutionStep(models.Model):
    question = models.ForeignKey(Question, models.CASCADE, related_name="steps")
    order = models.PositiveIntegerField(default=0)
    text = models.TextField()

    class Meta:
        ordering = ["order", "id"]

    def __str__(self) -> str:
        return self.text[:80]


class Answer(models.Model):
    """The key with its test, another accepted answer, or a known wrong one with feedback."""

    class Kind(models.TextChoices):
        KEY = "key"
        ACCEPTED = "accepted", "Also accepted"
        WRONG = "wrong", "Known wrong"

    question = models.ForeignKey(Question, models.CASCADE, related_name="answers")
    order = models.PositiveIntegerField(default=0)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.KEY)
    latex = models.TextField("answer")
    test = models.CharField(max_length=40, default="auto")
    tolerance = models.FloatField(null=True, blank=True, validators=[MinValueValidator(0)])
    tolerance_type = models.CharField(max_length=20, blank=True)
    digits = models.PositiveSmallIntegerField(null=True, blank=True)
    variable = models.CharField(max_length=20, blank=True)
    feedback = models.TextField(blank=True)
    credit = models.FloatField(default=0, validators=[MinValueValidator(0), MaxValueValidator(1)])

    class Meta:
        ordering = ["order", "id"]
        constraints = [
            models.UniqueConstraint(
                fields=["question"],
                condition=Q(kind="key"),
                name="one_key_for_each_question",
                violation_error_message="A question has one key; make the others accepted answers.",
            )
        ]

    def __str__(self) -> str:
        return self.latex
