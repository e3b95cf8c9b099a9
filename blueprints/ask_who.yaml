blueprint:
  name: "edgegait: ask who it was"
  description: >-
    Sends a phone the picture of a visit that got no name, and teaches the door from the answer.
    The door needs `review_hours` and `allow_teaching`.
  domain: automation
  input:
    question:
      name: The door's Question
      selector:
        entity:
          filter: { integration: mqtt, domain: event }
    picture:
      name: The door's Picture
      selector:
        entity:
          filter: { integration: mqtt, domain: image }
    notify:
      name: The phone's notify action
      description: For example, notify.mobile_app_phone
      selector: { text: }
mode: queued
triggers:
  - id: asked
    trigger: state
    entity_id: !input question
    not_from: unavailable
    not_to: [unavailable, unknown]
  - id: answered
    trigger: event
    event_type: mobile_app_notification_action
variables:
  question: !input question
  picture: !input picture
actions:
  # Each button's id holds all that its answer needs, so that an answer may come hours later.
  - if: "{{ trigger.id == 'asked' }}"
    then:
      - action: !input notify
        data:
          title: "{{ trigger.to_state.attributes.device }} door"
          message: >-
            {% set likeliest = trigger.to_state.attributes.likeliest %}
            {{ 'Was this ' ~ likeliest ~ '?' if likeliest else 'Who was this?' }}
          data:
            image: "/api/image_proxy/{{ picture }}"
            actions: >-
              {% set asked = trigger.to_state.attributes %}
              {% set id = [question, asked.device, asked.visit] | join('|') %}
              {{ ([{'action': id ~ '|person|' ~ asked.likeliest, 'title': 'Yes'}] if asked.likeliest else []) + [
                {'action': id ~ '|person|', 'title': 'Type a name', 'behavior': 'textInput'},
                {'action': id ~ '|stranger|', 'title': 'A stranger'}] }}
    else:
      - condition: template
        value_template: "{{ (trigger.event.data.action | string).startswith(question ~ '|') }}"
      - action: mqtt.publish
        data:
          qos: 1
          topic: "edgegait/{{ trigger.event.data.action.split('|')[1] }}/teach"
          payload: >-
            {% set parts = trigger.event.data.action.split('|', 4) %}
            {{ {'visit': parts[2], 'answer': parts[3],
                'person': parts[4] or trigger.event.data.get('reply_text') or none} | tojson }}
