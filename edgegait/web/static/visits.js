import { $, ask, button, element, fill, onSubmit, row, say } from "./dom.js";
import { address, get, post } from "./requests.js";

const TONES = { known: "good", stranger: "bad", undetermined: "warn" };
const DAY_MS = 86400e3;
let names = [], before = null, shownHours = null;

const clock = (time) => new Date(time).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
const today = () => new Date().toLocaleDateString("sv"); // Swedish dates are YYYY-MM-DD.
const picture = ({ id }) => element("img", { src: address("visit-picture", { id }), alt: "The visitor", loading: "lazy" });
const when = ({ time, device }) => `${new Date(time).toLocaleDateString([], { weekday: "short" })} ${clock(time)} · ${device}`;

function visitRow(visit) {
  const { person, status, reason, likeliest, confidence, taught, traits, way, direction } = visit;
  const why = taught ? "your answer" : likeliest ? `perhaps ${likeliest.person}` : reason ?? `${Math.round(100 * confidence)}% sure`;
  const measures = ["height", "pace"].filter((key) => traits[key]).map((key) => `${traits[key].value} ${traits[key].unit}`);
  const facts = [clock(visit.time), visit.device, way ?? (direction === "unknown" ? "" : direction), why, ...measures];
  const title = person ?? (status === "stranger" ? "Stranger" : "Not recognised");
  const avatar = element(`span.avatar.${TONES[status]}`, {}, person ? [...person][0] : "?");
  const canAnswer = visit.reviewable || taught || person;
  return row(avatar, title, facts.filter(Boolean).join(" · "), canAnswer && button(person || taught ? "Correct" : "Who?", () => choose(visit), "quiet"));
}

async function choose(visit) {
  const answer = await ask((close) => [
    element("h3", {}, "Who was this?"),
    element("p.soft", {}, when(visit)),
    visit.reviewable && picture(visit),
    visit.reviewable && element("div.buttons", {}, ...names.map((person) => button(person, () => close({ person })))),
    element("div.buttons", {},
      visit.reviewable && button("A stranger", () => close({ answer: "stranger" })),
      visit.person && button("That name is wrong", () => close({ answer: "wrong" })),
      visit.taught && button("Undo my answer", () => close({ answer: "undo" })),
      button("Cancel", () => close(null), "quiet")),
  ]);
  if (answer) await teach(visit, answer);
}

async function teach(visit, answer) {
  const reply = await post("teach", { visit: visit.id, ...answer });
  if (!reply || answer.answer === "undo") return;
  const taught = [visit];
  for (const other of answer.person ? await alsoTheirs(reply.similar, answer.person) : []) {
    if (await post("teach", { visit: other.id, ...answer })) taught.push(other);
  }
  const undo = async () => {
    for (const { id } of taught) await post("teach", { visit: id, answer: "undo" });
  };
  say(reply.message, { action: button("Undo", undo, "quiet") });
}

// None is ticked at first, since a wrong answer would go on giving a wrong name.
async function alsoTheirs(similar, person) {
  if (!similar.length) return [];
  const boxes = similar.map(() => element("input", { type: "checkbox" }));
  const tiles = similar.map((visit, index) => element("li", {}, element("label", {}, picture(visit), boxes[index], element("span.soft", {}, ` ${when(visit)}`))));
  const isDone = await ask((close) => [
    element("h3", {}, `These look alike. Tick those that were ${person} too.`),
    element("ul.tiles", {}, ...tiles),
    element("div.buttons", {}, button("Done", () => close(true), "primary")),
  ]);
  return isDone ? similar.filter((_, index) => boxes[index].checked) : [];
}

function reviewTile(visit) {
  const person = visit.likeliest?.person;
  return element("li.card", {}, picture(visit), element("span.soft", {}, when(visit)),
    person && button(`It was ${person}`, () => teach(visit, { person }), "primary"),
    button(person ? "Someone else" : "Say who", () => choose(visit)));
}

export function noteOverview(overview) {
  names = overview.names;
  $("#badge").textContent = overview.to_review.length || "";
}

export function showReview({ to_review, review_hours, cameras }) {
  fill($("#review"), to_review, reviewTile);
  $("#review-form").hidden = !cameras.length;
  if (review_hours === shownHours) return;
  const choice = $("#review-form select");
  if (![...choice.options].some(({ value }) => Number(value) === review_hours)) choice.add(new Option(`${review_hours} hours`, review_hours));
  choice.value = shownHours = review_hours;
}

export async function showVisits() {
  if (!$("#day").value || $("#day").value === $("#day").max) $("#day").value = today();
  $("#day").max = today();
  const start = new Date(`${$("#day").value}T00:00`), end = new Date(start.getTime() + 1.5 * DAY_MS).setHours(0, 0, 0, 0);
  const { visits, has_more } = await get("visits", { since: start / 1000, before: (before ?? end) / 1000 });
  $("#day-title").textContent = $("#day").value === today() ? "Today" : start.toLocaleDateString([], { weekday: "long" });
  fill($("#visits"), visits, visitRow);
  $("#earlier").hidden = !has_more && !before;
  $("#earlier").textContent = has_more ? "Show earlier" : "Back to the latest";
  $("#earlier").onclick = () => turnTo(has_more ? Date.parse(visits.at(-1).time) : null);
}

export async function showLatest(device) {
  const { visits } = await get("visits", { since: Date.now() / 1000 - 3600 });
  fill($("#latest"), visits.filter((visit) => visit.device === device).slice(0, 5), visitRow);
}

function turnTo(time) {
  before = time;
  scrollTo(0, 0);
  showVisits();
}

$("#day").onchange = () => turnTo(null);
onSubmit("#review-form", ({ hours }) => post("review", { hours: Number(hours) }));
