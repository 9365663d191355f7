// A worker's visit: the welcome, some practice, and then one task at a time.

import { Refusal, act, ask, byId, call, deliver, element, named, notify, pause, remembered, setup, show, showEnding, showProgress } from "./task.js";

const WAIT_SECONDS = 2;
const query = new URLSearchParams(location.search);
const who = {
  worker: query.get(setup.idParameter) || query.get("PROLIFIC_PID") || remembered("worker"),
  submission: query.get("SESSION_ID") ?? "",
};

function wayOut(reply, words) {
  const code = reply.code ? [element("p", {}, "Your code is ", element("span", { className: "code" }, reply.code))] : [];
  const link = reply.exit ? [element("p", {}, element("a", { className: "button primary", href: reply.exit }, words))] : [];
  return [...code, ...link];
}

// True once she agrees, and false if she declines.
function welcome() {
  const form = byId("welcome");
  const instructions = document.querySelector("#help .prose");
  byId("instructions").replaceChildren(...(instructions ? [instructions.cloneNode(true)] : []));
  byId("naming").hidden = Boolean(who.worker);
  byId("name").required = !who.worker;
  show("welcome");
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(true);
    };
    if (byId("decline")) byId("decline").onclick = () => resolve(false);
  });
}

// The server's greeting, or null if she declines. One who has begun before goes straight on.
async function enter() {
  const greeting = who.worker ? await call("hello", who) : {};
  if (greeting.state === "begun" || greeting.state === "done") return greeting;
  while (await welcome()) {
    if (who.worker) return greeting;
    try {
      const worker = byId("name").value.trim();
      const reply = await call("hello", { ...who, worker });
      remembered("worker", (who.worker = worker));
      notify();
      return reply;
    } catch (refusal) {
      notify(refusal.message);
    }
  }
  byId("ending").replaceChildren(element("p", {}, "You have not taken part, and nothing about you was kept."), ...wayOut(greeting, "Return the study"));
  show("ending");
  return null;
}

async function practise(tasks) {
  for (const [place, task] of tasks.entries()) {
    showProgress(`Practice ${place + 1} of ${tasks.length}`, place, tasks.length);
    const { label } = await ask(task, "", {});
    const given = [label].flat().map(String).sort();
    const right = given.join("|") === [...task.right].sort().join("|");
    const words = right ? `Right: ${named(task.right)}.` : `You said ${named(given)}. Our answer is ${named(task.right)}.`;
    const onward = element("button", { className: "primary" }, place + 1 < tasks.length ? "Next" : "Start the real tasks");
    byId("feedback").replaceChildren(element("p", { className: right ? "remark" : "caution" }, `${words} ${task.why}`), onward);
    onward.focus();
    await new Promise((resolve) => (onward.onclick = resolve));
  }
}

function showStanding({ answers, session, earned, offers }, state) {
  const count = session && state === "task" ? `Task ${Math.min(answers + 1, session)} of ${session}` : `${answers} answered`;
  const bonuses = offers ? `, and up to ${offers} ${offers > 1 ? "bonuses" : "bonus"}` : "";
  showProgress(count, answers, session, earned ? `Earned ${earned}${bonuses}` : "");
}

function nextAct(reply) {
  const canUndo = Boolean(reply.progress?.last);
  if (reply.state === "task") return ask(reply, reply.promise, { canUndo, canSkip: true });
  if (reply.state === "done") {
    showEnding(element("h2", {}, "Thank you"), element("p", {}, reply.message ?? "There are no more tasks for you. All your answers are saved."), ...wayOut(reply, "Finish"));
    return act({ canUndo });
  }
  const words = "There is no task for you just now. This page shows the next one as soon as there is one.";
  if (byId("ending").hidden || byId("ending").firstChild?.textContent !== words) showEnding(element("p", {}, words), ...wayOut(reply, "Stop here"));
  return Promise.race([act({ canUndo }), pause(WAIT_SECONDS).then(() => ({}))]);
}

async function work() {
  for (;;) {
    const reply = await call("next", who);
    if (reply.progress) showStanding(reply.progress, reply.state);
    const { label, skip, undo } = await nextAct(reply);
    const { assignment } = reply;
    notify();
    if (undo) await deliver({ name: "undo", body: { assignment: reply.progress.last } });
    if (skip) await deliver({ name: "skip", body: { assignment } });
    if (label !== undefined && (await deliver({ name: "answer", body: { assignment, label } })).paid === false) {
      notify("That answer is saved, but it cannot be paid: its time had run out, and the budget had gone to others.");
    }
  }
}

try {
  await deliver();
  const greeting = await enter();
  if (greeting?.state === "new") {
    await practise(greeting.practice);
    await call("begin", who);
  }
  if (greeting) await work();
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  show();
  notify(error.message);
}
