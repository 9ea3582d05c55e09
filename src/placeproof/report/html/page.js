"use strict";
const byId = (id) => document.getElementById(id);
const details = JSON.parse(byId("details").textContent);
const dialog = document.querySelector("dialog");
const groups = [...document.querySelectorAll("[data-group]")];
const items = [...document.querySelectorAll("[data-words]")].map((element) => ({
  element,
  words: ` ${element.dataset.words} ${element.closest("[data-group]").dataset.group} `.toLowerCase(),
  marked: "marked" in element.dataset,
  pod: element.tagName === "TR",
}));

function filter() {
  // on:cheap must not find the pool cheap-accel.
  const terms = byId("filter").value.toLowerCase().split(/\s+/)
    .map((term) => (term.startsWith("on:") ? ` ${term} ` : term));
  const onlyMarked = byId("marked").checked;
  for (const { element, words, marked } of items) {
    element.hidden = (onlyMarked && !marked) || !terms.every((term) => words.includes(term));
  }
  for (const group of groups) group.hidden = !group.querySelector("[data-words]:not([hidden])");
  const pods = items.filter((item) => item.pod);
  const shown = pods.filter((item) => !item.element.hidden);
  byId("count").textContent = `${shown.length.toLocaleString("en")} of ${pods.length.toLocaleString("en")} pods`;
}

function add(parent, name, text = "") {
  const child = parent.appendChild(document.createElement(name));
  child.textContent = text;
  return child;
}

function openCell(button) {
  const cell = button.parentElement;
  const pod = cell.parentElement.cells[0].firstChild.textContent;
  const pool = cell.closest("table").rows[0].cells[cell.cellIndex].firstChild.textContent;
  byId("cell").textContent = `${pod} on ${pool}`;
  byId("checks").replaceChildren();
  for (const [check, verdict, reasons] of details[button.dataset.detail]) {
    const row = add(byId("checks"), "tr");
    const sign = verdict === "passes" ? "✓" : verdict.startsWith("refuses") ? "✗" : "!";
    row.className = { "✓": "passed", "✗": "failed", "!": "xfailed" }[sign];
    add(row, "th", check);
    add(row, "td", `${sign} ${verdict}`);
    const why = add(row, "td");
    for (const reason of reasons) add(why, "p", reason);
  }
  dialog.showModal();
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-detail]");
  if (button) openCell(button);
  else if (target === dialog) dialog.close();
});
document.querySelector("nav").addEventListener("input", filter);
document.querySelector("nav").hidden = false;
filter();
