import { $, all, button, confirmed, drawing, element, fill, onSubmit } from "./dom.js";
import { fillConsent } from "./people.js";
import { address, get, headers, post } from "./requests.js";
import { showLatest } from "./visits.js";

let settings = { ignore: [] }, tool = null, drafts = [[]];
const camera = () => ({ camera: $("#camera").value });
const send = (route, body) => post(route, body, camera());

function drawMarks() {
  const shape = (tag, kind, points) => drawing(tag, { class: kind, points: points.join(" ") });
  const dot = (kind, point) => shape("polyline", `dot ${kind}`, [point, point]);
  $("#marks").replaceChildren(
    shape("polygon", "zone", settings.zone ?? []),
    ...settings.ignore.map((area) => shape("polygon", "ignore", area)),
    ...(settings.door ? [dot("door", settings.door)] : []),
    ...drafts.map((points) => shape(tool === "edge" ? "polyline" : "polygon", "draft", points)),
    ...drafts.flat().map((point) => dot("draft", point)),
  );
  $("#save-shape").disabled = $("#next-edge").disabled = drafts.at(-1).length < 3;
  $("#find-lens").disabled = drafts[0].length < 3;
  for (const undo of all("[data-undo-point]")) undo.disabled = !drafts[0].length;
  for (const choice of all("[data-tool]")) choice.ariaPressed = choice.dataset.tool === tool;
}

function choose(chosen) {
  [tool, drafts] = [chosen, [[]]];
  drawMarks();
}

function markRow([title, without]) {
  const remove = async () => await confirmed(`Remove this mark: ${title}?`) && send("placement", without);
  return element("li", {}, element("span.text", {}, title), button("Remove", remove, "quiet"));
}

function showTask(task) {
  for (const place of all("[data-walks]")) {
    const mine = task?.task === place.dataset.walks ? task : null;
    const status = mine && (mine.is_ours ? `Watching${mine.name ? ` for ${mine.name}` : ""}…` : "Another browser is gathering walks.");
    fill(place, mine ? [[status, mine.walks, mine.hint]] : [], ([text, walks, hint]) => element("div", {},
      element("ul.rows", {},
        element("li", {}, element("b.text", {}, text), button("Cancel", () => send("task", { task: null }), "quiet")),
        ...walks.map(({ id, remark, is_good }) => element("li.walk", {},
          element(`span.text.${is_good ? "good" : "warn"}`, {}, remark), button("Remove", () => send("discard", { id }), "quiet")))),
      element("p.notice", {}, hint)));
  }
  for (const finish of all("[data-finishes]")) finish.disabled = !(task?.is_ours && task.task === finish.dataset.finishes && task.walks.length);
  $("#enrol [name=name]").readOnly = Boolean(task?.is_ours && task.name);
}

export async function showSetup({ cameras }) {
  fill($("#camera"), cameras, (name) => new Option(name, name));
  $("#camera").hidden = cameras.length < 2;
  const state = await get("state", camera()), side = settings.camera_side;
  settings = state.settings;
  const { door, zone, ignore, camera_height_m: height } = settings;
  $("#calibration").textContent = height
    ? `Calibrated: ${height.toFixed(2)} m up, ${settings.camera_tilt_deg}° down, ${settings.camera_fov_deg}° wide.`
    : "Not calibrated.";
  $("#distortion").textContent = `The distortion is set to ${settings.lens_distortion}.`;
  if (side !== settings.camera_side) $("#side").value = settings.camera_side ?? "";
  fill($("#marked"), [
    door && ["The door", { door: null }],
    zone && ["The zone to watch", { zone: null }],
    ...ignore.map((area, index) => [`Ignored area ${index + 1}`, { ignore: ignore.filter((other) => other !== area) }]),
  ].filter(Boolean), markRow);
  showTask(state.task);
  drawMarks();
  await showLatest(settings.device);
}

export async function showPicture() {
  const picture = $("#picture"), old = picture.src;
  try {
    picture.src = URL.createObjectURL(await get("picture", camera()));
    URL.revokeObjectURL(old);
    picture.classList.remove("stale");
  } catch {
    picture.classList.add("stale");
  }
}

$("#marks").onclick = async ({ clientX, clientY }) => {
  if (!tool) return;
  const { left, top, width, height } = $("#marks").getBoundingClientRect();
  const point = [(clientX - left) / width, (clientY - top) / height]
    .map((share) => Number(Math.min(Math.max(share, 0), 1).toFixed(3)));
  if (tool !== "door") drafts.at(-1).push(point);
  else if (await send("placement", { door: point })) choose(null);
  drawMarks();
};
$("#save-shape").onclick = async () => {
  const change = tool === "zone" ? { zone: drafts[0] } : { ignore: [...settings.ignore, drafts[0]] };
  if (await send("placement", change)) choose(null);
};
$("#next-edge").onclick = () => {
  drafts.push([]);
  drawMarks();
};
$("#find-lens").onclick = async () => await send("lens", { lines: drafts.filter((line) => line.length) }) && choose(null);
$("#no-lens").onclick = () => send("placement", { lens_distortion: null });
$("#side").onchange = ({ target }) => send("placement", { camera_side: target.value || null });
for (const undo of all("[data-undo-point]")) {
  undo.onclick = () => {
    if (!drafts.at(-1).length) drafts.pop();
    drafts.at(-1).pop();
    drawMarks();
  };
}
for (const choice of all("[data-tool]")) choice.onclick = () => choose(tool === choice.dataset.tool ? null : choice.dataset.tool);
// This event comes late, so by then a tool of the next step may have been chosen.
for (const step of all("#steps details")) step.ontoggle = () => !step.open && step.querySelector(`[data-tool=${tool}]`) && choose(null);
$("#camera").onchange = () => choose(null);
addEventListener("hashchange", () => choose(null));

for (const start of all("[data-task]")) {
  start.onclick = () => (start.form?.reportValidity() ?? true) && send("task", { task: start.dataset.task, name: $("#enrol [name=name]").value });
}
// Someone who is enrolled already has consent in force, and the form must show it.
$("#enrol [name=name]").onchange = ({ target }) => get("person", { name: target.value }).then(({ person }) => fillConsent($("#enrol"), person), () => {});
for (const route of ["calibrate", "placement", "enrol"]) onSubmit(`#${route}`, async (fields, form) => await send(route, fields) && form.reset());
addEventListener("pagehide", () => {
  if ($("#camera").value) fetch(address("task", { ...camera(), leaving: 1 }), { method: "POST", headers, body: '{"task": null}', keepalive: true });
});
