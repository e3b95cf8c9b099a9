import { $, all, button, count, drawing, element, fill, onSubmit, row } from "./dom.js";
import { address, get, post } from "./requests.js";

let name = null, shown = null;
const link = (person) => `#person/${encodeURIComponent(person)}`;

function ago(time) {
  const minutes = Math.max((Date.now() - Date.parse(time)) / 60000, 0);
  const [size, unit] = minutes < 90 ? [1, "minute"] : minutes < 2160 ? [60, "hour"] : [1440, "day"];
  return `${count(Math.round(minutes / size), unit)} ago`;
}

export async function showPeople() {
  const rows = (await get("people")).people.map(({ name, groups, walks, photos, presence, since }) => {
    const seen = since && `${presence === "home" ? "Arrived" : "Left"} ${ago(since)}`;
    const facts = [seen, ...groups, count(walks, "walk"), photos && count(photos, "photo")];
    return { name, tone: presence === "home" ? "good" : "soft", facts: facts.filter(Boolean).join(" · ") };
  });
  fill($("#people"), rows, ({ name, tone, facts }) => element("li", {},
    element(`span.avatar.${tone}`, {}, [...name][0]),
    element("a.text", { href: link(name) }, element("b", {}, name), element("span.soft", {}, facts))));
}

// The scale spans at least a fifth of the level, so that noise does not look like a change.
function chart(title, weeks, measure) {
  const points = weeks.filter((week) => week[measure] !== null).map((week) => [Date.parse(week.monday), week[measure], week.monday]);
  if (!points.length) return [];
  const values = points.map((point) => point[1]), [first, last] = [points[0], points.at(-1)];
  const middle = (Math.min(...values) + Math.max(...values)) / 2, reach = Math.max(Math.max(...values) - middle, middle / 10);
  const y = (value) => 42 - 32 * (value - middle) / reach;
  const placed = points.map(([time, value]) => [40 + 252 * (time - first[0]) / (last[0] - first[0] || 1), y(value)]);
  const picture = drawing("svg", { class: "chart", viewBox: "0 0 300 94", role: "img", "aria-label": `${title}: ${values.join(", ")}` },
    ...[middle - reach, middle + reach].flatMap((value) => [
      drawing("line", { x1: 34, x2: 300, y1: y(value), y2: y(value) }),
      drawing("text", { x: 0, y: y(value) + 3 }, value.toPrecision(3))]),
    drawing("polyline", { points: placed.join(" ") }),
    ...placed.map(([cx, cy]) => drawing("circle", { cx, cy, r: 3 })),
    drawing("text", { x: 34, y: 90 }, first[2]),
    drawing("text", { x: 300, y: 90, "text-anchor": "end" }, points.length > 1 ? last[2] : ""));
  return [element("p.soft", {}, title), picture];
}

function showWalking(walking) {
  $("#walking").hidden = !walking;
  if (!walking) return;
  const changes = Object.entries(walking.changes).map(([measure, share]) => `${measure} is ${share < 0 ? "down" : "up"} ${Math.round(Math.abs(100 * share))}%`);
  $("#change").textContent = changes.length ? `A lasting change: ${changes.join(", and ")}.` : "";
  const titles = { pace: `Pace, in ${walking.pace_unit}`, cadence: "Cadence, in steps a minute", symmetry: "Symmetry, where 1 is even" };
  $("#charts").replaceChildren(...Object.entries(titles).flatMap(([measure, title]) => chart(title, walking.weeks, measure)));
}

export function fillConsent(form, person) {
  for (const box of form.querySelectorAll("[name=scopes]")) box.checked = box.value in person.consents;
  form.elements.until.value = person.until ?? "";
}

export async function showPerson({ names, closes_in_s }, chosen) {
  let person, walking;
  try {
    ({ person, walking } = await get("person", { name: chosen }));
  } catch (answer) {
    if (answer.status !== 400) throw answer;
    if (location.hash === link(chosen)) location.replace("#people"); // They have been erased.
    return;
  }
  name = $("#person-name").textContent = person.name;
  const items = [
    ...person.walks.map(({ id, enrolled, camera, cycles }) => [{ walk: id }, "Enrolled walk", `${enrolled} · ${camera} · ${count(cycles, "cycle")}`]),
    ...person.wardrobe.map(({ id, learnt, camera, until }) => [{ walk: id }, "Learnt walk", `${learnt} · ${camera} · until ${until}`]),
    ...Object.keys(person.photos).map((id) => [{ photo: Number(id) }, "Face", "Only its vector is kept"]),
  ];
  fill($("#items"), items, ([item, title, detail]) => row(null, title, detail, button("Drop", () => post("drop", { name, ...item }), "quiet")));
  fill($("#merge select"), ["", ...names.filter((other) => other !== name)], (other) => new Option(other, other));
  showWalking(walking);
  $("#csv").href = address("walking", { name });
  Object.assign($("#export"), { href: address("export", { name }), hidden: closes_in_s !== null });

  // The forms are filled only when the record changes, so that typing is not overwritten.
  const record = JSON.stringify([name, person.consents, person.until, person.groups]);
  if (record === shown) return;
  shown = record;
  for (const form of all("#tab-person form")) form.reset();
  fillConsent($("#consent"), person);
  $("#groups input").value = person.groups.join(", ");
}

for (const route of ["consent", "groups"]) onSubmit(`#${route}`, (fields) => post(route, { name, ...fields }));
for (const route of ["rename", "merge"]) {
  onSubmit(`#${route}`, async (fields) => await post(route, { name, ...fields }) && location.replace(link(fields.new)));
}
$("#forget").onclick = async () => await post("forget", { name }) && location.replace("#people");
$("#photo").onchange = async ({ target }) => {
  if (target.files.length) await post("photo", target.files[0], { name });
  target.value = "";
};
addEventListener("hashchange", () => { shown = null; });
