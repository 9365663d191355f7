// Keeps the dashboard current. A part in which she is working, or at which she points, is left as it is.

const SECONDS = 3;
const OFFLINE = "The server cannot be reached, so these figures may be old.";
const notice = document.getElementById("notice");

async function refresh() {
  const response = await fetch("./");
  if (!response.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    const busy = part.querySelector("input:focus, :focus-visible, button:hover");
    if (!busy && !part.isEqualNode(next)) part.replaceWith(next);
  }
  if (notice.textContent === OFFLINE) notice.textContent = "";
}

setInterval(() => document.hidden || refresh().catch(() => (notice.textContent = OFFLINE)), 1000 * SECONDS);

document.addEventListener("click", (event) => {
  if (!event.target.closest("[data-slow]")) return;
  notice.textContent = "Working on it. That takes some seconds, or minutes for a large batch.";
  setTimeout(() => (notice.textContent = ""), 15000);
});
