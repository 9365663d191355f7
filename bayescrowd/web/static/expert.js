// The expert's visit: the random check, and then the disputed tasks.

import { act, ask, call, deliver, element, named, notify, showEnding, showProgress } from "./task.js";

const BLIND = "This task was drawn at random, and you see no votes. Your answers measure how good the labels are.";
let more = false;

function nextAct(reply) {
  const { checked, size, last } = reply.progress;
  const canUndo = last !== null;
  if (reply.state === "done") {
    const onward = element("button", {}, "Check more random tasks");
    showProgress(`${checked} random tasks checked`, 0, 0);
    showEnding(element("h2", {}, "Thank you"), element("p", {}, "No task is in dispute just now. More may be as votes come in."), onward);
    return Promise.race([act({ canUndo }), new Promise((resolve) => (onward.onclick = () => resolve({ onward: true })))]);
  }
  if (reply.sampled) {
    showProgress(checked < size ? `Random check: ${checked + 1} of ${size}` : `Random check: ${checked + 1}`, checked, size);
    return ask(reply, checked ? "" : BLIND, { canUndo, canSkip: true });
  }
  showProgress("Disputed tasks: stop whenever you like", 0, 0);
  const votes = reply.votes.map(([answer, count]) => `${named(answer)} (${count})`).join("; ");
  return ask(reply, `The votes: ${votes}.`, { canUndo, canSkip: true });
}

await deliver();
for (;;) {
  const reply = await call("next", { more });
  const { label, skip, undo, onward } = await nextAct(reply);
  const { task, sampled } = reply;
  notify();
  more ||= Boolean(onward);
  if (undo) await deliver({ name: "undo", body: { task: reply.progress.last } });
  if (skip) await deliver({ name: "skip", body: { task, sampled } });
  if (label !== undefined) await deliver({ name: "answer", body: { task, sampled, label } });
}
