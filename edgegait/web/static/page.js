import { $, all, count, element, fill, onSubmit, pause, row } from "./dom.js";
import { showPeople, showPerson } from "./people.js";
import { changes, get, post } from "./requests.js";
import { showPicture, showSetup } from "./setup.js";
import { noteOverview, showReview, showVisits } from "./visits.js";

const TABS = { visits: showVisits, review: showReview, people: showPeople, person: showPerson, doors: showDoors, setup: showSetup };
let tab = null, closesAt = null, isOver = false, latestTurn = 0;

function showDoors({ doors }) {
  fill($("#doors"), doors, ({ device, online, problem, fps, temperature_c, outbox, version }) => {
    const state = !online ? "Offline" : problem ?? "Working";
    const facts = online ? [fps && `${Math.round(fps)} fps`, temperature_c && `${temperature_c} °C`, outbox && `${count(outbox, "visit")} undelivered`] : [];
    const mark = element(`span.avatar.${!online ? "bad" : problem ? "warn" : "good"}`, {}, online && !problem ? "✓" : "!");
    return row(mark, device, [state, ...facts, version].filter(Boolean).join(" · "));
  });
}

function showOnly(selector) {
  for (const screen of ["#waiting", "#app", "#login", "#ended"]) $(screen).hidden = screen !== selector;
}

function end(why) {
  isOver = true;
  $("#ended h1").textContent = why;
  $("#dialog").close();
  showOnly("#ended");
}

function showFrame({ doors, cameras, closes_in_s }) {
  closesAt = closes_in_s === null ? null : Date.now() + 1000 * closes_in_s;
  $("#close").textContent = closesAt ? "Close page" : "Log out";
  $("nav [href='#setup']").hidden = !cameras.length;
  const faulty = doors.filter((door) => door.problem || !door.online);
  const problems = faulty.slice(0, 2).map((door) => `${door.device}: ${door.online ? door.problem : "offline"}.`);
  $("#problem").textContent = problems.join(" ") + (faulty.length > 2 ? ` ${faulty.length - 2} more need care.` : "");
  showOnly("#app");
}

async function refresh() {
  const turn = ++latestTurn;
  try {
    const overview = await get("overview");
    if (isOver || turn !== latestTurn) return;
    showFrame(overview);
    noteOverview(overview);
    const [wanted, argument = ""] = location.hash.slice(1).split("/");
    const isOffered = Object.hasOwn(TABS, wanted) && (wanted !== "setup" || overview.cameras.length);
    const chosen = isOffered ? wanted : closesAt ? "setup" : "visits";
    await TABS[chosen](overview, decodeURIComponent(argument));
    if (turn !== latestTurn) return;
    tab = chosen;
    for (const section of all("main > section")) section.hidden = section.id !== `tab-${tab}`;
    for (const link of all("nav a")) link.ariaCurrent = link.hash === `#${tab === "person" ? "people" : tab}` ? "page" : null;
  } catch (failure) {
    if (isOver) return;
    if (failure.status === 401) showOnly("#login");
    else if (failure.status === 403) end("A newer set-up page has replaced this one.");
    else if (failure.json) $("#problem").textContent = (await failure.json()).error;
    else if (closesAt) $("#problem").textContent = "The door does not answer. If this page was closed or replaced, `edgegait setup` prints a new address.";
    else $("#problem").textContent = "The door does not answer, so what you see may be old. Trying again.";
  }
}

function countDown() {
  const left = Math.ceil((closesAt - Date.now()) / 1000);
  $("#countdown").textContent = closesAt ? `Closes in ${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}` : "";
  if (closesAt && left <= 0) end("This page's time has run out.");
}

async function repeat(show, interval) {
  while (!isOver) {
    if (!document.hidden) await show();
    await pause(interval());
  }
}

onSubmit("#login", async (fields, form) => await post("login", fields) && form.reset());
$("#close").onclick = async () => {
  if (await post("close")) closesAt ? end("The page is closed.") : location.reload();
};
changes.addEventListener("change", refresh);
addEventListener("hashchange", refresh);
for (const section of all("main > section")) section.hidden = true;
repeat(refresh, () => (tab === "setup" ? 700 : 2000));
repeat(() => tab === "setup" && $("#login").hidden && showPicture(), () => 80);
repeat(countDown, () => 250);
