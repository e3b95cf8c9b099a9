blueprint:
  name: "edgegait: a member of a group left at night"
  description: >-
    The door needs its `camera_side`. A visit can be missed, so nobody's safety may rest on this
    alone. The actions can use `person`.
  domain: automation
  input:
    visit:
      name: The door's Visit
      selector:
        entity:
          filter: { integration: mqtt, domain: event }
    group:
      name: Group
      default: residents
      selector: { text: }
    after:
      name: From
      default: "22:00:00"
      selector: { time: }
    before:
      name: Until
      default: "06:00:00"
      selector: { time: }
    actions:
      name: Actions
      default:
        - action: persistent_notification.create
          data:
            message: "{{ person }} has left"
      selector: { action: }
mode: queued
triggers:
  # A door that comes back online must not repeat its last event.
  - trigger: state
    entity_id: !input visit
    not_from: unavailable
    not_to: [unavailable, unknown]
variables:
  group: !input group
  person: "{{ trigger.to_state.attributes.person }}"
conditions:
  - "{{ trigger.to_state.attributes.way == 'left' and group | lower in trigger.to_state.attributes.groups }}"
  - condition: time
    after: !input after
    before: !input before
actions: !input actions
