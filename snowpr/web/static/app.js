// The pages work without this. It adds keyboard shortcuts and live text checks, and keeps unsaved text.
"use strict";
const find = (selector) => document.querySelector(selector);
const scrollables = () => [document.scrollingElement, ...document.querySelectorAll(".column")];
const isField = (node) => node.matches("textarea, select, input:not([type=radio], [type=checkbox])");

function moveInQueue(step) {
  const rows = [...document.querySelectorAll(".row")];
  rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(document.activeElement) + step))]?.focus();
}

document.addEventListener("keydown", (event) => {
  if (isField(event.target)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...document.querySelectorAll("[data-key]")].find((node) => node.dataset.key === event.key);
  // A key that is held down must not approve one task after another.
  if (control && !event.repeat) isField(control) ? control.focus() : control.click();
  else if (find(".row") && "jk".includes(event.key)) moveInQueue(event.key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
  if (target.id === "reviewer") {
    document.cookie = `snowpr-reviewer=${encodeURIComponent(target.value)}; path=/; max-age=31536000; samesite=strict`;
  }
});

// A second click would be refused as a conflict with the first.
let isSent = false;
document.addEventListener("submit", (event) => {
  if (isSent) event.preventDefault();
  isSent = true;
  sessionStorage.setItem("scroll", JSON.stringify([find("main").dataset.here, scrollables().map((node) => node.scrollTop)]));
});
addEventListener("pageshow", () => (isSent = false));

function setUpEditor(editor) {
  const field = editor.elements.text, key = `draft/${field.dataset.draft}`;
  const saved = find("#saved pre").textContent;
  const isDirty = () => field.value.trim() !== saved.trim();
  // `base` is the text that the reviewer began from. If the saved text differs from it, both are shown.
  let timer, latestRequest = 0, base = saved;

  async function runTextChecks() {
    const number = ++latestRequest;
    const reply = await fetch(field.dataset.preview, { method: "POST", body: new URLSearchParams({ text: field.value }) });
    const html = await reply.text();
    if (reply.ok && number === latestRequest) find("#text-checks").innerHTML = html;
  }

  function syncDraft() {
    isDirty() ? sessionStorage.setItem(key, JSON.stringify([base, field.value])) : sessionStorage.removeItem(key);
    find("#save").hidden = find("#discard").hidden = !isDirty();
    const approve = find("#approve");
    if (!("barred" in approve.dataset)) {
      approve.disabled = isDirty();
      approve.title = isDirty() ? "Save or discard the description first" : "";
    }
  }

  const address = new URL(location), stored = address.searchParams.get("saved");
  if (stored) sessionStorage.removeItem(key.replace(/[^/]+$/, stored));
  address.searchParams.delete("saved");
  history.replaceState(null, "", address);
  const [earlier, draft] = JSON.parse(sessionStorage.getItem(key)) ?? [];
  if (draft !== undefined) {
    if (!isDirty()) field.value = draft;
    base = isDirty() ? earlier : saved;
    find("#saved").open = base !== saved;
    find("#saved").hidden = !find("#saved").open;
    runTextChecks();
  }
  syncDraft();
  field.addEventListener("input", () => {
    syncDraft();
    clearTimeout(timer);
    timer = setTimeout(runTextChecks, 200);
  });
  editor.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    if (event.target.id === "name") editor.requestSubmit(find("#copy"));
    else if (event.ctrlKey || event.metaKey) isDirty() ? editor.requestSubmit() : field.blur();
    else return;
    event.preventDefault();
  });
  // The focus pins the buttons to the window's edge, which would move one away in the midst of a click.
  editor.addEventListener("mousedown", (event) => event.target.closest("button") && event.preventDefault());
  find("#discard").addEventListener("click", () => {
    field.value = base = saved;
    find("#saved").hidden = true;
    field.dispatchEvent(new Event("input"));
  });
}

function watchTask({ dataset }) {
  const [place, tops] = JSON.parse(sessionStorage.getItem("scroll")) ?? [];
  if (place === dataset.here && !find("[role=alert]:not([hidden])")) scrollables().forEach((node, index) => (node.scrollTop = tops[index]));
  sessionStorage.removeItem("scroll");
  // After a refused form, reloading must not send it again.
  history.replaceState(null, "", location.pathname.includes("/do/") ? dataset.here : location.href);
  setInterval(async () => {
    if (document.hidden || isSent) return;
    const reply = await fetch(dataset.watch).catch(() => null);
    if (!reply?.ok || isSent) return;
    const now = await reply.json();
    if ("checking" in dataset) now.checking || location.reload();
    else find("#stale").hidden = now.stamp === dataset.stamp;
  }, 1500);
}

if (find("#editor")) {
  setUpEditor(find("#editor"));
  watchTask(find("main"));
  // So that the arrow keys scroll the code.
  find(".sides").focus({ preventScroll: true });
}
