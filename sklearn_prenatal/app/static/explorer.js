// Shows the server's answers, and never leaves one standing beside values that it is not about.

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const answeredForms = new Map(); // for each part of the result, the form that it answers
let wantsToPrint = false;

function isCurrent(part) {
  const form = answeredForms.get(part);
  return Boolean(form) && Object.entries(form).every(([id, text]) => byId(id).value === text);
}

function refresh() {
  for (const field of all(".field")) {
    field.hidden = !field.dataset.models.split(" ").includes(byId("model").value);
  }
  const examples = all(".field:not([hidden]) [data-example]").map((box) => box.dataset.example);
  byId("example").hidden = examples.length === 0;
  byId("example").textContent =
    `The opening values are an example, not a patient. Not yet changed: ${examples.join(", ")}.`;
  for (const part of answeredForms.keys()) {
    part.classList.toggle("stale", !isCurrent(part));
  }
  if (wantsToPrint && all(".result").every(isCurrent)) {
    wantsToPrint = false;
    Promise.allSettled(all("img").map((chart) => chart.decode())).then(() => window.print());
  }
}

function show(part, { form, html }) {
  part.innerHTML = html;
  answeredForms.set(part, form);
  refresh();
}

function showPrompts(prompts) {
  for (const box of all("input, select")) {
    const { text = "", isRefused = false } = prompts[box.id] ?? {};
    const prompt = byId(`${box.id}-prompt`);
    if (prompt.textContent !== text) prompt.textContent = text; // or it is read aloud again
    box.setAttribute("aria-invalid", isRefused);
    box.classList.toggle("doubtful", Boolean(text) && !isRefused);
    if (text) box.closest("details")?.setAttribute("open", "");
  }
}

function withdrawResult() {
  answeredForms.clear();
  for (const part of all(".result")) part.replaceChildren();
  showPrompts({});
  byId("print").disabled = true;
  byId("stopped").innerHTML = `<div class="verdict no-result">
    <h2 class="outcome">No result</h2>
    <p>The explorer has stopped, so the result is withdrawn. Start it again, and reload this page.</p>
  </div>`;
}

function clearValues() {
  for (const control of all("#pregnancy .fields :is(input, select)")) {
    control.value = "";
    control.dispatchEvent(new Event("input", { bubbles: true }));
    control.dispatchEvent(new Event("change", { bubbles: true }));
  }
  byId("maternal_age").focus();
}

document.addEventListener("input", ({ target }) => {
  delete target.dataset.example;
  refresh();
});
// Typing replaces an example, and is not added to it.
document.addEventListener("click", ({ target }) => {
  if (target.dataset.example) target.select();
});
byId("clear").addEventListener("click", clearValues);
byId("print").addEventListener("click", () => {
  wantsToPrint = true;
  refresh();
});
Shiny.addCustomMessageHandler("verdict", (answer) => {
  show(byId("risk"), answer);
  showPrompts(answer.prompts);
});
Shiny.addCustomMessageHandler("explanation", (answer) => show(byId("explanation"), answer));
$(document).on("shiny:disconnected", withdrawResult);
refresh();
