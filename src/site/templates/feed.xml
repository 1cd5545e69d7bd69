<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ id }}</id>
  <title>{{ project.name or "Compatibility" }}: breaks and fixes</title>
  <updated>{{ updated }}</updated>
  <author><name>{{ project.name or "pretag" }}</name></author>
  <link rel="self" href="feed.xml"/>
  <link rel="alternate" href="index.html"/>
{% for entry in entries %}
  <entry>
    <id>{{ entry.id }}</id>
    <title>{{ "Fix" if entry.is_fix else "Break" }}: {{ entry.title }}</title>
    <updated>{{ entry.time }}</updated>
    <category term="{{ 'fix' if entry.is_fix else 'break' }}"/>
    <link rel="alternate" href="{{ entry.link }}"/>
    <summary>{{ entry.detail }}</summary>
  </entry>
{% endfor %}
</feed>
