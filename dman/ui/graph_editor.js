// Handles pointer and keyboard input in the graph that dman/render/graph_editor.py renders.
const WORD_ROW = 1;

function bindGraphEditor(graph, sendAction) {
  if (!graph) return;
  const words = [...graph.querySelectorAll(".node")];
  const items = [...graph.querySelectorAll("[data-row]")];
  const hasSpans = graph.dataset.hasSpans === "1";
  let anchor = null; // the index of the first word of an edge or a span
  let rangeEnd = null; // the index of the span's last word, while one is being selected
  let pressed = null; // the index of the word on which the pointer went down

  const getWordIndex = (event) => words.indexOf(event.target.closest(".node"));

  function setSelection(first, last = null) {
    [anchor, rangeEnd] = [first, last];
    const [low, high] = [Math.min(first, last ?? first), Math.max(first, last ?? first)];
    words.forEach((word, index) => {
      const isPending = first !== null && low <= index && index <= high;
      word.classList.toggle("pending", isPending);
      word.setAttribute("aria-pressed", isPending);
    });
  }

  function activateWord(index, extendsSpan) {
    if (anchor === null) return setSelection(index);
    const isSpan = hasSpans && (extendsSpan || rangeEnd !== null);
    if (anchor !== index) sendAction(`${isSpan ? "span" : "edge"}:${anchor}:${index}`);
    setSelection(null);
  }

  // An arc or a bracket has a part in each word's cell.
  function highlightParts(element) {
    const action = element?.closest("[data-action]")?.dataset.action;
    for (const part of graph.querySelectorAll("[data-action]")) {
      part.classList.toggle("hovered", part.dataset.action === action);
    }
  }

  function findNeighbor(item, key) {
    const getRow = (row) => items.filter(({ dataset }) => Number(dataset.row) === row);
    const row = Number(item.dataset.row);
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[key];
    if (key === "ArrowLeft" || key === "ArrowRight") {
      return getRow(row)[getRow(row).indexOf(item) + step];
    }
    const getDistance = ({ dataset }) => Math.abs(dataset.column - item.dataset.column);
    const bracket = item.ownerSVGElement.querySelector(".bracket");
    if (row === WORD_ROW && step > 0 && bracket) {
      return items.find(({ dataset }) => dataset.action === bracket.dataset.action);
    }
    return getRow(row + step).sort((a, b) => getDistance(a) - getDistance(b))[0];
  }

  graph.onpointerdown = (event) => {
    event.target.releasePointerCapture(event.pointerId); // a touch would stay on its first word
    pressed = event.button === 0 && getWordIndex(event) >= 0 ? getWordIndex(event) : null;
  };
  graph.onpointerover = (event) => {
    highlightParts(event.target);
    const index = getWordIndex(event);
    const isDragging = pressed !== null && event.buttons === 1 && index >= 0;
    if (hasSpans && isDragging && (index !== pressed || rangeEnd !== null)) {
      setSelection(pressed, index);
    }
  };
  graph.onpointerup = (event) => {
    if (pressed !== null && rangeEnd !== null) activateWord(rangeEnd, true);
    else if (pressed === getWordIndex(event)) activateWord(pressed, event.shiftKey);
    pressed = null;
  };
  graph.onpointerleave = () => {
    highlightParts(null);
    if (pressed !== null) setSelection(null);
    pressed = null;
  };

  // The graph is one tab stop, within which the arrow keys move.
  words[0].tabIndex = 0;
  graph.addEventListener("focusin", ({ target }) => {
    for (const item of items) item.tabIndex = item === target ? 0 : -1;
    highlightParts(target);
  });
  graph.addEventListener("focusout", () => highlightParts(null));
  graph.onkeydown = (event) => {
    const { key, target } = event;
    const index = getWordIndex(event);
    if (key.startsWith("Arrow")) {
      const neighbor = findNeighbor(target, key);
      const neighborIndex = words.indexOf(neighbor);
      if (hasSpans && event.shiftKey && index >= 0 && neighborIndex >= 0) {
        setSelection(anchor ?? index, neighborIndex);
      } else if (neighbor && rangeEnd !== null) setSelection(null);
      neighbor?.focus();
    } else if (key === "Enter" || key === " ") {
      if (index >= 0) activateWord(index, event.shiftKey);
      else sendAction(target.dataset.action);
    } else if (key === "Escape") setSelection(null);
    else return;
    event.preventDefault();
  };
}

