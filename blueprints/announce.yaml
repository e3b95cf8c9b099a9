blueprint:
  name: "edgegait: announce a resident"
  description: Acts when a member of a group comes to the door. The actions can use `person`.
  domain: automation
  input:
    visit:
      name: The door's Visit
      selector:
        entity:
          filter: { integration: mqtt, domain: event }
    group:
      name: Group
      description: Leave it empty for everybody who is enrolled.
      default: ""
      selector: { text: }
    actions:
      name: Actions
      default:
        - action: persistent_notification.create
          data:
            message: "{{ person }} is at the door"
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
  - "{{ trigger.to_state.attributes.event_type == 'known' and trigger.to_state.attributes.way != 'left' }}"
  - "{{ not group or group | lower in trigger.to_state.attributes.groups }}"
actions: !input actions
