<?xml version="1.0" encoding="UTF-8"?>
<quiz>
  <question type="category"><category><text>$course$/top/Roots//surds</text></category></question>
  <question type="numerical">
    <name><text>Root</text></name>
    <questiontext format="html"><text><![CDATA[<p>Estimate \(\sqrt{2}\) in&nbsp;m<sup>2</sup>.</p>]]></text></questiontext>
    <defaultgrade>2.0000000</defaultgrade>
    <answer fraction="100"><text>1.41</text><tolerance>0.01</tolerance></answer>
    <answer fraction="50"><text>1.41</text><tolerance>0.1</tolerance><feedback><text>Close.</text></feedback></answer>
    <answer fraction="0"><text>*</text></answer>
  </question>
  <question type="shortanswer">
    <name><text>Double</text></name>
    <questiontext format="moodle_auto_format"><text>If $$x&lt;y$$, simplify $x+x$.</text></questiontext>
    <answer fraction="100"><text>2\*x</text></answer>
  </question>
  <question type="calculated">
    <name><text>Area</text></name>
    <questiontext format="html"><text>A field is {w} by {=2*{w}} metres. Find its area.</text></questiontext>
    <answer fraction="100"><text>2*pow({w},2)</text><tolerance>0.01</tolerance><tolerancetype>1</tolerancetype></answer>
    <dataset_definitions><dataset_definition>
      <name><text>w</text></name><minimum><text>2</text></minimum><maximum><text>9</text></maximum><decimals><text>1</text></decimals>
    </dataset_definition></dataset_definitions>
  </question>
  <question type="shortanswer">
    <name><text>Capital</text></name>
    <questiontext format="html"><text>Name the capital of France.</text></questiontext>
    <answer fraction="100"><text>Paris</text></answer>
  </question>
  <question type="multichoice"><name><text>Pick</text></name></question>
  <question type="numerical">
    <name><text>Graph</text></name>
    <questiontext format="html"><text><![CDATA[Find the gradient. <img src="@@PLUGINFILE@@/a%20graph.png" alt="A line">]]></text><!-- picture --></questiontext>
    <answer fraction="100"><text>2</text></answer>
  </question>
</quiz>
