// Shows markup that dman.render has escaped, and reports clicks on its buttons and words.
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".markup");
  root.sendAction = (action) => setTriggerValue("action", action);
  if (root.shown !== data) {
    const scrolled = root.querySelector(".pick")?.scrollTop;
    const focused = root.getRootNode().activeElement?.dataset;
    root.innerHTML = root.shown = data;
    bindGraphEditor(root.querySelector(".graph"), (action) => root.sendAction(action));
    if (focused) restoreFocus(root, focused);
    if (scrolled) root.querySelector(".pick")?.scrollTo(0, scrolled);
  }
  let pressed = null;
  root.onmousedown = (event) => { pressed = event.target.closest(".word"); };
  root.onmouseup = (event) => {
    const released = event.target.closest(".word");
    if (!pressed || !released) return;
    const start = Math.min(pressed.dataset.start, released.dataset.start);
    const end = Math.max(pressed.dataset.end, released.dataset.end);
    pressed = null;
    root.sendAction(`words:${start}:${end}`);
  };
  root.onclick = (event) => {
    const action = event.target.closest("[data-action]")?.dataset.action;
    if (action) root.sendAction(action);
  };
}

// Focuses the element with the same action as before or, in a graph, the word at its position.
function restoreFocus(root, { action, column }) {
  const candidates = [...root.querySelectorAll("button, [data-row]")];
  const element =
    candidates.find(({ dataset }) => action && dataset.action === action) ??
    candidates.find(({ dataset }) => column && dataset.word === column);
  element?.focus({ preventScroll: true });
}
