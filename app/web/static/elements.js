// Text is only ever set as text, so nothing that a user or a model wrote can become markup.
function make(name, properties, ...children) {
  const element = Object.assign(document.createElement(name), name === "button" ? { type: "button" } : {}, properties);
  element.append(...children);
  return element;
}

// Rebuild a list only when its data has changed, and keep the keyboard's place in it.
function fill(container, data, build) {
  const key = JSON.stringify(data);
  if (container.shownKey === key) return;
  const focused = [...container.children].indexOf(document.activeElement);
  container.shownKey = key;
  container.replaceChildren(...data.map(build));
  if (focused >= 0) (container.children[focused] ?? container.lastElementChild)?.focus();
}

function placeBox(element, [left, top, right, bottom]) {
  element.style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
}

const onMessage = (receive) => addEventListener("studio-message", (event) => event.detail && receive(event.detail));
const tellViewer = (message) => dispatchEvent(new CustomEvent("studio-message", { detail: message }));
