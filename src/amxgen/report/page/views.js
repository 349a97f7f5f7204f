// Shows the view that the address names, and brings each one back as it was left when the reader goes Back.

const main = document.querySelector("main"), chooser = document.getElementById("kernel-chooser");
const templates = [...document.querySelectorAll("template[data-view]")];
const visits = new Map(); // how each entry of the history was left
let explorer = null, visit = null, shown = null;

const controls = () => [...main.querySelectorAll("a, button, input, canvas, summary")];

function leave() {
  const focus = controls().indexOf(document.activeElement);
  visits.set(visit, { top: scrollY, focus, explorer: explorer?.snapshot() });
  explorer = null;
  showTip(null);
}

async function show() {
  const arriving = visit === null, asked = new URLSearchParams(`name=${location.hash.slice(1)}`).get("name").trim();
  if (!arriving) leave();
  if (!history.state) history.replaceState({ visit: Math.random() }, "");
  const own = (visit = history.state.visit), left = visits.get(own);
  const find = (fold) => templates.find((one) => fold(one.dataset.view) === fold(asked));
  const known = asked ? find(String) ?? find((name) => name.toLowerCase()) : templates[0];
  const template = known ?? document.getElementById("unknown-view");
  main.replaceChildren(template.content.cloneNode(true));
  main.querySelector(".asked")?.append(asked);
  main.classList.toggle("narrow", !main.querySelector(".explorer"));
  document.title = `${main.querySelector("h1").textContent} · amxgen compare`;
  if (chooser) chooser.value = template.dataset.view ?? "";
  scrollTo(0, 0);
  if (!arriving && document.activeElement !== chooser) main.querySelector("h1").focus({ preventScroll: true });

  const root = main.querySelector(".explorer"), data = root && (await unpack(root.querySelector("script").textContent));
  if (own !== visit) return; // the reader has moved on meanwhile
  if (data) listenTo((explorer = new Explorer(root, data)));
  if (!left) return;
  if (left.explorer) explorer.restore(left.explorer);
  controls()[left.focus]?.focus({ preventScroll: true });
  scrollTo(0, left.top);
}

history.scrollRestoration = "manual";
if (chooser) chooser.onchange = () => { location.hash = chooser.value; };
onhashchange = () => { shown = show(); };
onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => explorer?.rearrange({});
onkeydown = ({ key }) => { if (key === "Escape") explorer?.clear(); };
shown = show();
