// Showing a task, taking an answer, and calling the server. Text from a task only ever becomes text nodes.

export const byId = (id) => document.getElementById(id);
export const setup = JSON.parse(byId("page").dataset.setup);
export const pause = (seconds) => new Promise((resume) => setTimeout(resume, 1000 * seconds));

const KEYS = "1234567890abcdefghijklmnopqrstuvwxyz";
const SIDES = { left: "Left", tie: "About the same", right: "Right" };
const ARROWS = { ArrowLeft: "left", ArrowDown: "tie", ArrowRight: "right" };
let keys = {};

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function notify(text = "") {
  byId("notice").textContent = text;
}

export function show(...ids) {
  for (const part of document.querySelectorAll("main > form, main > section, #tools, #status, #help")) {
    part.hidden = !ids.includes(part.id);
  }
}

export const named = (answer) => answer.map((each) => (setup.sides ? SIDES[each] : each)).join(", ") || "nothing ticked";

export class Refusal extends Error {}

// Every call may safely be sent twice, so it is sent until the server answers.
export async function call(name, body) {
  for (let failures = 0; ; failures++) {
    try {
      const response = await fetch(name, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(20000) });
      if (response.status < 500 && response.status !== 429) {
        const reply = await response.json();
        if (failures) notify();
        if (response.ok) return reply;
        throw new Refusal(`${reply.error[0].toUpperCase()}${reply.error.slice(1)}.`);
      }
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    notify("The server cannot be reached just now. Nothing is lost, and this page keeps trying.");
    await pause(Math.min(0.5 * 2 ** failures, 5));
  }
}

// A browser may refuse storage, and the page then works without it.
export function remembered(name, value) {
  const key = `${location.pathname} ${name}`;
  try {
    if (value === undefined) return JSON.parse(localStorage.getItem(key));
    localStorage.setItem(key, JSON.stringify(value));
  } catch {}
  return null;
}

// The call outlives a closed tab: it is sent again when the page next opens.
export async function deliver(pending = remembered("pending")) {
  if (!pending) return {};
  remembered("pending", pending);
  try {
    return await call(pending.name, pending.body);
  } catch (refusal) {
    notify(refusal.message);
    return {};
  } finally {
    remembered("pending", null);
  }
}

function input(name, value, sort) {
  if (!sort) return element("p", { dir: "auto" }, value);
  const made = sort === "image" ? element("img", { alt: name }) : element(sort, { controls: true, ariaLabel: name });
  made.onerror = () => made.replaceWith(element("p", { className: "caution" }, `This ${sort} did not load. Reload the page, or skip the task.`));
  made.src = value;
  return made;
}

function card(names, task, title = "") {
  const filled = names.filter((name) => task.inputs[name]);
  const caption = (text) => element("p", { className: "caption" }, text.replace(/^(left|right|input)_/, "").replaceAll("_", " "));
  const parts = filled.flatMap((name) => [...(names.length > 1 ? [caption(name)] : []), input(name, task.inputs[name], task.media[name])]);
  return element("div", { className: "card" }, ...(title ? [caption(title)] : []), ...parts);
}

function showInputs(task) {
  const names = Object.keys(task.inputs);
  const on = (side) => (setup.sides ? names.filter((name) => name === side || name.startsWith(`${side}_`)) : []);
  const shared = names.filter((name) => ![...on("left"), ...on("right")].includes(name));
  const long = [...on("left"), ...on("right")].some((name) => !task.media[name] && task.inputs[name].length > 80);
  const sides = setup.sides ? [element("div", { className: long ? "sides long" : "sides" }, ...["left", "right"].map((side) => card(on(side), task, SIDES[side])))] : [];
  byId("inputs").replaceChildren(...(shared.length ? [card(shared, task)] : []), ...sides);
}

function button(text, key, press, className = "") {
  const hint = key && key !== text ? [element("kbd", { ariaHidden: "true" }, key)] : [];
  const made = element("button", { type: "button", className }, ...hint, text);
  // The second click of a double click would answer the next task unseen.
  made.onclick = (event) => event.detail > 1 && !made.ariaPressed ? null : press(made);
  keys[key] = made;
  return made;
}

function keyOf(option, place) {
  return setup.options.every((each) => /^\d$/.test(each)) ? option : KEYS[place];
}

const CONTROLS = {
  one: (give) => setup.options.map((option, place) => button(named([option]), keyOf(option, place), () => give(option))),
  many(give) {
    const toggle = (box) => (box.ariaPressed = String(box.ariaPressed !== "true"));
    const boxes = setup.options.map((option, place) => Object.assign(button(option, keyOf(option, place), toggle), { ariaPressed: "false" }));
    const ticked = () => setup.options.filter((_, place) => boxes[place].ariaPressed === "true");
    const hint = element("p", { className: "caption whole" }, "Choose all that apply, or none.");
    return [hint, ...boxes, button("Send", "Enter", () => give(ticked()), "primary whole")];
  },
  slider(give) {
    const [min, max] = setup.ends;
    const step = 10 ** Math.floor(Math.log10((max - min) / 20));
    const slider = element("input", { type: "range", min, max, step, value: (min + max) / 2, ariaLabel: "Your rating" });
    const value = element("output", {}, "Move the slider");
    const send = Object.assign(button("Send", "Enter", () => give(Number(slider.value)), "primary whole"), { hidden: true });
    slider.oninput = slider.onpointerup = () => {
      value.textContent = slider.value;
      send.hidden = false;
    };
    const ends = element("div", { className: "ends" }, element("span", {}, min), value, element("span", {}, max));
    return [slider, ends, send];
  },
};

function lock(locked) {
  for (const control of document.querySelectorAll("#answers button, #answers input, #tools button")) control.disabled = locked;
}

// Her next act: { label }, { skip: true } or { undo: true }.
export function act({ canUndo, canSkip }) {
  return new Promise((resolve) => {
    const finish = (done) => {
      lock(true);
      resolve(done);
    };
    keys = { Backspace: byId("undo") };
    byId("answers").replaceChildren(...CONTROLS[setup.control]((label) => finish({ label })));
    if (setup.sides) for (const [arrow, side] of Object.entries(ARROWS)) keys[arrow] = keys[KEYS[setup.options.indexOf(side)]];
    Object.assign(byId("undo"), { hidden: !canUndo, onclick: () => finish({ undo: true }) });
    Object.assign(byId("skip"), { hidden: !canSkip, onclick: () => finish({ skip: true }) });
    lock(false);
  });
}

export function ask(task, remark, choices) {
  showInputs(task);
  byId("remark").textContent = remark ?? "";
  byId("feedback").replaceChildren();
  show("status", "task", "tools", "help");
  const acted = act(choices);
  (byId("answers").querySelector("input") ?? document.querySelector("h1")).focus({ preventScroll: true });
  scrollTo(0, 0);
  return acted;
}

export function showProgress(words, done, total, aside = "") {
  byId("progress").textContent = words;
  byId("earned").textContent = aside;
  Object.assign(byId("bar"), { hidden: !total, max: total || 1, value: done });
}

export function showEnding(...parts) {
  byId("ending").replaceChildren(...parts);
  show("status", "ending", "tools");
}

document.addEventListener("keydown", (event) => {
  const target = keys[event.key];
  const native = event.target.matches("input:not([type=range])") || (event.key === "Enter" && event.target.matches("a, summary, button:not([aria-pressed])"));
  if (!target?.offsetParent || native || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) target.click();
});
