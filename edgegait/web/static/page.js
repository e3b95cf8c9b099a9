// Names and messages only ever become text nodes.
const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
let settings = { ignore: [] }, tool = null, draft = [], closed = false;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function say(text, isError = false) {
  $("#message").textContent = text;
  $("#message").classList.toggle("error", isError);
}

async function post(route, body = {}) {
  try {
    const answer = await fetch(route, { method: "POST", body: JSON.stringify(body) });
    const { message, error } = await answer.json();
    say(error ?? message ?? "", !answer.ok);
    await Promise.all([showState(), showPeople()]);
    return answer.ok;
  } catch {
    say("The door does not answer.", true);
    return false;
  }
}

function drawMarks() {
  const shape = (tag, kind, points) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    made.setAttribute("class", kind);
    made.setAttribute("points", points.join(" "));
    return made;
  };
  const dot = (kind, point) => shape("polyline", `dot ${kind}`, [point, point]);
  $("#marks").replaceChildren(
    shape("polygon", "zone", settings.zone ?? []),
    ...settings.ignore.map((area) => shape("polygon", "ignore", area)),
    ...(settings.door ? [dot("door", settings.door)] : []),
    shape("polygon", "draft", draft),
    ...draft.map((point) => dot("draft", point)),
  );
  $("#save-shape").hidden = draft.length < 3;
  for (const button of all("[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
}

function choose(chosen) {
  [tool, draft] = [chosen, []];
  drawMarks();
}

function visitItem({ person, status, reason, confidence, direction, traits }) {
  const answer = reason ?? `${Math.round(100 * confidence)}%`;
  const labels = Object.entries(traits).map(([name, { label }]) => `${name} ${label}`);
  const facts = [direction, ...labels].join(", ").replaceAll("_", " ");
  return element("li", element("b", person ?? status), ` (${answer}): ${facts}`);
}

async function showState() {
  const state = await (await fetch("state")).json();
  settings = state.settings;
  $("#device").textContent = settings.device;
  $("#fps").textContent = `${Math.round(state.fps)} fps`;
  $("#problem").textContent = state.problem;
  $("#calibration").textContent = settings.camera_height_m
    ? `Calibrated: ${settings.camera_height_m} m up, ${settings.camera_tilt_deg}° down, ${settings.camera_fov_deg}° wide.`
    : "Not calibrated.";
  $("#visits").replaceChildren(...state.visits.map(visitItem));
  for (const list of all("[data-walks]")) {
    const walks = list.dataset.walks === state.task ? state.walks : [];
    list.replaceChildren(...walks.map((advice) => element("li", advice.join(" ") || "A good walk.")));
  }
  for (const button of all("[data-task]")) button.ariaPressed = button.dataset.task === state.task;
  drawMarks();
}

async function showPeople() {
  const people = await (await fetch("people")).json();
  $("#people").replaceChildren(...people.map(({ name, walks, scopes, until }) => {
    const forget = element("button", "Forget");
    forget.onclick = () => confirm(`Erase ${name}?`) && post("forget", { name });
    const facts = ` walks: ${walks}; consent: ${scopes.join(", ")}${until ? `, until ${until}` : ""}`;
    return element("li", element("span", element("b", name), facts), forget);
  }));
}

async function showPicture() {
  const answer = await fetch("picture"), old = $("#picture").src;
  if (!answer.ok) return;
  $("#picture").src = URL.createObjectURL(await answer.blob());
  URL.revokeObjectURL(old);
}

async function repeat(show, ms) {
  while (!closed) {
    try {
      if (!document.hidden) await show();
    } catch {
      if (!closed) $("#problem").textContent = "The door does not answer. The page may have closed.";
    }
    await pause(ms);
  }
}

function fields(form) {
  const body = {};
  for (const { name, type, value, checked } of form.querySelectorAll("input")) {
    if (type === "checkbox") body[name] = [...(body[name] ?? []), ...(checked ? [value] : [])];
    else if (value) body[name] = type === "number" ? Number(value) : value;
  }
  return body;
}

$("#marks").onclick = async ({ clientX, clientY }) => {
  if (!tool) return;
  const { left, top, width, height } = $("#marks").getBoundingClientRect();
  const point = [(clientX - left) / width, (clientY - top) / height]
    .map((share) => Number(Math.min(Math.max(share, 0), 1).toFixed(3)));
  if (tool !== "door") draft.push(point);
  else if (await post("placement", { door: point })) choose(null);
  drawMarks();
};
$("#save-shape").onclick = async () => {
  const change = tool === "zone" ? { zone: draft } : { ignore: [...settings.ignore, draft] };
  if (await post("placement", change)) choose(null);
};
$("#clear").onclick = () => post("placement", { door: null, zone: null, ignore: null });
$("#close").onclick = async () => {
  closed = true;
  await fetch("close", { method: "POST" });
  document.body.replaceChildren(element("p", "The page is closed."));
};
for (const button of all("[data-tool]")) {
  button.onclick = () => choose(tool === button.dataset.tool ? null : button.dataset.tool);
}
for (const button of all("[data-task]")) button.onclick = () => post("task", { task: button.dataset.task });
for (const form of all("[data-post]")) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await post(form.dataset.post, fields(form))) form.reset();
  };
}
repeat(showPicture, 100);
repeat(showState, 700);
showPeople();
