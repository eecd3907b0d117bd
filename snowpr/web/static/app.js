// The pages work without this. It adds keys, live text checks, and care for what was typed.
"use strict";
const one = (selector) => document.querySelector(selector);
const scrolled = () => [document.scrollingElement, ...document.querySelectorAll(".column")];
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
  const control = [...document.querySelectorAll("[data-key]")].find((x) => x.dataset.key === event.key);
  // A key that is held down must not approve one task after another.
  if (control && !event.repeat) isField(control) ? control.focus() : control.click();
  else if (one(".row") && "jk".includes(event.key)) moveInQueue(event.key === "j" ? 1 : -1);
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
  sessionStorage.setItem("scroll", JSON.stringify([one("main").dataset.here, scrolled().map((x) => x.scrollTop)]));
});
addEventListener("pageshow", () => (isSent = false));

function edit(editor) {
  const field = editor.elements.text, key = `draft/${field.dataset.draft}`;
  const saved = one("#saved pre").textContent;
  const isDirty = () => field.value.trim() !== saved.trim();
  // `base` is the text that the reviewer began from. While another is saved, both are shown.
  let timer, asked = 0, base = saved;

  async function check() {
    const number = ++asked;
    const reply = await fetch(field.dataset.preview, { method: "POST", body: new URLSearchParams({ text: field.value }) });
    const html = await reply.text();
    if (reply.ok && number === asked) one("#text-checks").innerHTML = html;
  }

  function follow() {
    isDirty() ? sessionStorage.setItem(key, JSON.stringify([base, field.value])) : sessionStorage.removeItem(key);
    one("#save").hidden = one("#discard").hidden = !isDirty();
    const approve = one("#approve");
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
    one("#saved").open = base !== saved;
    one("#saved").hidden = !one("#saved").open;
    check();
  }
  follow();
  field.addEventListener("input", () => {
    follow();
    clearTimeout(timer);
    timer = setTimeout(check, 200);
  });
  editor.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    if (event.target.id === "name") editor.requestSubmit(one("#copy"));
    else if (event.ctrlKey || event.metaKey) isDirty() ? editor.requestSubmit() : field.blur();
    else return;
    event.preventDefault();
  });
  one("#discard").addEventListener("click", () => {
    field.value = base = saved;
    one("#saved").hidden = true;
    field.dispatchEvent(new Event("input"));
  });
}

function watch({ dataset }) {
  const [place, tops] = JSON.parse(sessionStorage.getItem("scroll")) ?? [];
  if (place === dataset.here && !one("[role=alert]:not([hidden])")) scrolled().forEach((x, n) => (x.scrollTop = tops[n]));
  sessionStorage.removeItem("scroll");
  // After a refused form, reloading must not send it again.
  history.replaceState(null, "", location.pathname.includes("/do/") ? dataset.here : location.href);
  setInterval(async () => {
    if (document.hidden || isSent) return;
    const reply = await fetch(dataset.watch).catch(() => null);
    if (!reply?.ok || isSent) return;
    const now = await reply.json();
    if ("checking" in dataset) now.checking || location.reload();
    else one("#stale").hidden = now.stamp === dataset.stamp;
  }, 1500);
}

if (one("#editor")) {
  edit(one("#editor"));
  watch(one("main"));
  // So that the arrow keys scroll the code.
  one(".sides").focus({ preventScroll: true });
}
