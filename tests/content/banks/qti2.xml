<?xml version="1.0" encoding="UTF-8"?>
<assessmentItem xmlns="http://www.imsglobal.org/xsd/imsqti_v2p1" xmlns:m="http://www.w3.org/1998/Math/MathML" identifier="item1" title="Thirds">
  <responseDeclaration identifier="R" cardinality="single" baseType="integer"/>
  <templateDeclaration identifier="top" mathVariable="true"/>
  <templateProcessing>
    <setTemplateValue identifier="n"><randomInteger min="2" max="9"/></setTemplateValue>
    <setTemplateValue identifier="top"><product><variable identifier="n"/><baseValue baseType="integer">3</baseValue></product></setTemplateValue>
    <setCorrectResponse identifier="R"><variable identifier="n"/></setCorrectResponse>
  </templateProcessing>
  <itemBody>
    <p>Work out <m:math><m:mfrac><m:mi>top</m:mi><m:mn>3</m:mn></m:mfrac></m:math>. <textEntryInteraction responseIdentifier="R"/></p>
  </itemBody>
</assessmentItem>
