blueprint:
  name: "edgegait: someone unrecognised is at the door"
  description: Acts when someone who gets no name approaches. The actions can use `status`.
  domain: automation
  input:
    visit:
      name: The door's Visit
      selector:
        entity:
          filter: { integration: mqtt, domain: event }
    undetermined:
      name: Also when the door cannot tell
      description: Those visits include residents in new clothes.
      default: true
      selector: { boolean: }
    actions:
      name: Actions
      default:
        - action: persistent_notification.create
          data:
            message: Someone unrecognised is at the door
      selector: { action: }
mode: queued
triggers:
  # A door that comes back online must not repeat its last event.
  - trigger: state
    entity_id: !input visit
    not_from: unavailable
    not_to: [unavailable, unknown]
variables:
  undetermined: !input undetermined
  status: "{{ trigger.to_state.attributes.event_type }}"
conditions:
  - "{{ status == 'stranger' or (undetermined and status == 'undetermined') }}"
  - "{{ trigger.to_state.attributes.direction == 'approaching' and trigger.to_state.attributes.way != 'left' }}"
actions: !input actions
