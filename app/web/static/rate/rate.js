// A rater's sitting. The page moves on only once the server has the answer, and keeps nothing in the browser.
import { byId, ItemForm } from "./form.js";

const PATIENCE_MS = 20_000;
const PARTICIPANT_PARAMETERS = ["prolific_pid", "participant", "workerid"];

let form, item, lastAttempt;

async function ask(path, body) {
  const sending = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { ...sending, signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {
    throw new Error("The server cannot be reached");
  });
  const reply = await response.json().catch(() => ({ error: `The server answered ${response.status}` }));
  if (!response.ok || reply.error) throw Object.assign(new Error(reply.error), { refused: response.status < 500 });
  return reply;
}

// One request at a time: a key pressed meanwhile must not land on the next item.
async function attempt(action, explain = (cause) => `${cause}.`) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = true;
  lastAttempt = () => attempt(action, explain);
  try {
    await action();
    byId("problem").hidden = true;
  } catch (error) {
    byId("problem").firstChild.textContent = explain(error.message, error);
    byId("retry").hidden = Boolean(error.refused);
    byId("problem").hidden = false;
  } finally {
    document.body.ariaBusy = false;
  }
}

async function show(view) {
  if (view.item) await form.show(view.item, view.preload);
  item = view.item;
  Object.assign(document.querySelector("progress"), { value: view.done, max: view.most });
  byId("progress").lastChild.textContent = `${view.done} done of at most ${view.most}`;
  byId("keep").hidden = !item?.answer;
  byId("tally").textContent = view.done ? `Your answers are saved: ${view.done} in all.` : "No items are open to you now.";
  byId("completion").hidden = !view.code;
  byId("code").textContent = view.code ?? "";
  document.body.dataset.screen = item ? "item" : "finished";
  document.activeElement.blur();
  if (item && form.task.kind === "writing") {
    byId("written").focus();
    checkRules();
  }
}

function save(skip = false) {
  const saving = async () => {
    const view = await ask(`answers/${item.id}`, { ...form.answer(), skip });
    await show(view).catch((error) => Promise.reject(Object.assign(error, { saved: true })));
  };
  attempt(saving, (cause, { saved }) => (saved ? `Saved. ${cause} for the next item.` : `Not saved. ${cause}. Your answer is still here.`));
}

async function checkRules() {
  const caption = byId("written").value;
  const kept = caption ? await ask("check", { caption }).catch(() => []) : [];
  if (caption === byId("written").value) form.showVerdicts(kept);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.keyCode === 229 || byId("help").open) return;
  if (event.target.matches("textarea, input")) {
    if (document.body.dataset.screen !== "item" || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter" && event.target.id === "written") return event.repeat || save();
    return event.target.id === "comment" && form.task.kind === "writing" ? byId("written").focus() : event.target.blur();
  }
  if (event.repeat && !event.key.startsWith("Arrow")) return;
  // Some keyboards give digits only with Shift.
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key;
  const control = [...document.querySelectorAll("[data-key]")].find((own) => own.dataset.key === key.toLowerCase() && own.offsetParent);
  if (control) control.matches("input") ? control.focus() : control.click();
  else if (item && key === "Enter" && form.task.kind === "writing" && event.target === document.body) byId("written").focus();
  else if (!item || !form.press(key)) return;
  event.preventDefault();
}

async function start() {
  const participant = [...new URLSearchParams(location.search)].find(([name]) => PARTICIPANT_PARAMETERS.includes(name.toLowerCase()))?.[1].trim();
  const task = await ask("welcome");
  if (task.name && participant && participant !== task.name) {
    await ask("leave", {});
    return start();
  }
  form = new ItemForm(task, save);
  for (const place of document.querySelectorAll(".instructions")) place.textContent = task.instructions;
  byId("personal").value = new URL(task.resume, location).href;
  byId("who").textContent = task.name;
  if (task.name) return show(await ask("current", {}));

  byId("terms").hidden = !task.consent;
  byId("agree").required = Boolean(task.consent);
  byId("consent").textContent = task.consent;
  if (task.consent) byId("naming").firstChild.textContent = "Your participant ID";
  Object.assign(byId("name"), { value: participant ?? "", readOnly: Boolean(participant) });
  document.body.dataset.screen = "welcome";
  byId(task.consent ? "agree" : "name").focus();
}

byId("welcome").onsubmit = (event) => {
  event.preventDefault();
  byId("who").textContent = byId("name").value;
  attempt(async () => show(await ask("join", { name: byId("name").value, consents: byId("agree").checked })));
};
for (const button of document.querySelectorAll(".undo")) {
  button.onclick = () => attempt(async () => show(await ask(item?.answer ? `previous?before=${item.id}` : "previous")));
}
byId("more").onclick = () => attempt(async () => show(await ask("current", {})));
byId("keep").onclick = () => save(item.answer.skip);
byId("skip").onclick = () => save(true);
byId("send").onclick = () => save();
byId("retry").onclick = () => lastAttempt();
byId("about").onclick = () => byId("help").showModal();
byId("leave").onclick = () => attempt(() => ask("leave", {}).then(() => location.replace("./")));
byId("written").oninput = checkRules;
addEventListener("keydown", onKey);
attempt(start);
