{% set elements = {"fail": "failure", "blocked": "error", "cancelled": "error", "skipped": "skipped", "waived": "skipped"} %}
{% macro count(lanes, outcomes) %}{{ lanes | selectattr("outcome", "in", outcomes) | list | length }}{% endmacro %}
{% macro totals(lanes) %}tests="{{ lanes | length }}" failures="{{ count(lanes, ["fail"]) }}" errors="{{ count(lanes, ["blocked", "cancelled"]) }}" skipped="{{ count(lanes, ["skipped", "waived"]) }}"{% endmacro %}
<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="pretag" {{ totals(lanes) }}>
{% for gate, members in lanes | groupby("gate", case_sensitive=true) %}
  <testsuite name="{{ gate }}" {{ totals(members) }}>
  {% for lane in members %}
    <testcase name="{{ lane.name }}" classname="{{ gate }}" time="{{ lane.seconds }}">
    {% if lane.outcome != "pass" %}
      <{{ elements[lane.outcome] }} type="{{ lane.reason.kind }}" message="{{ lane.outcome }}: {{ lane.reason.message | escape_newlines }}">
{% for unmet in lane.failure_detail.unmet %}
in step {{ unmet.step }}
wanted: {{ unmet.wanted }}
found: {{ unmet.found }}{{ unmet.excerpt }}
{% for test in unmet.tests %}
failed: {{ test.name }}: {{ test.message }}
{% if test.details %}
{{ test.details }}
{% endif %}
{% endfor %}
{% endfor %}
{{ lane.failure }}</{{ elements[lane.outcome] }}>
    {% endif %}
    </testcase>
  {% endfor %}
  </testsuite>
{% endfor %}
</testsuites>
