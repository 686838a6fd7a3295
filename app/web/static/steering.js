// The steering panel. The server holds the controls: this shows them, and sends each change.
function mountSteering(element, trigger, tagNames, styleNames) {
  const find = (selector) => element.querySelector(selector);
  const panel = find(".steering");
  const change = (control, value) => trigger("submit", { control, value });
  const chip = (text, pressed, onclick) => make("button", { textContent: text, ariaPressed: pressed, onclick });

  let view = { steering: {} };
  let draft = [];
  let shapesAskedFor = null;

  function receive(message) {
    if (message.error || message.offered) waitFor("");
    if (message.error) find("form.sent")?.classList.remove("sent");
    if (!message.photo) return;
    const before = view.steering;
    view = message;
    panel.inert = false;
    if (before.template !== view.steering.template) draft = view.steering.template?.split(" ") ?? [];
    // What was typed stays in its field until the server has accepted it.
    if (JSON.stringify(before) !== JSON.stringify(view.steering)) find("form.sent")?.reset();
    for (const part of element.querySelectorAll("[data-needs]")) part.hidden = !view.abilities.includes(part.dataset.needs);
    showObjects();
    showStyles();
    showShape();
    showWording();
    showOffers(find(".shapes"), view.shapes, {}, (summary) => change("template", summary.steering.template));
    showOffers(find(".others"), view.others, view.judged, (summary) => trigger("select", { summary }));
    find("[data-control=clear]").hidden = !Object.keys(view.steering).length;
  }

  const guiding = () => view.steering.objects ?? [];
  const toggleObject = (name) => change(guiding().includes(name) ? "unguide" : "guide", name);

  function showObjects() {
    const detections = view.detections ?? [];
    const names = [...new Set([...detections.map((found) => found.label), ...guiding()])];
    find(".objects").dataset.empty = view.detections ? "No common objects were found." : "Looking for objects…";
    fill(find(".objects"), names.map((name) => [name, guiding().includes(name)]), ([name, on]) =>
      chip(name, on, () => toggleObject(name)),
    );
    find(".pick").disabled = find("[data-offer=objects]").disabled = !detections.length;
    // Large boxes go first, so that small ones lie on top and can be clicked.
    const area = ({ box: [left, top, right, bottom] }) => (right - left) * (bottom - top);
    const boxes = find(".pick").ariaPressed === "true" ? detections.toSorted((a, b) => area(b) - area(a)) : [];
    fill(document.querySelector(".viewer .boxes"), boxes.map((found) => [found, guiding().includes(found.label)]), boxButton);
  }

  function boxButton([{ label, box }, on]) {
    const button = make("button", { ariaPressed: on, onclick: () => toggleObject(label) }, make("span", { textContent: label }));
    placeBox(button, box);
    return button;
  }

  function showStyles() {
    const names = view.styles ?? styleNames;
    // A paper's model has no plain caption: unsteered it takes its first style, and "factual" is one of them.
    const choices = names.includes("factual") ? names : ["", ...names];
    const styles = choices.map((style) => [style, style === (view.steering.style ?? choices[0])]);
    fill(find(".styles"), styles, ([style, on]) => chip(style || "plain", on, () => change("style", style)));
  }

  function tagChip(tag, onclick) {
    const button = make("button", { textContent: tag, title: tagNames[tag], onclick });
    button.dataset.tag = tag;
    return button;
  }

  function showShape() {
    find(".shape .current").textContent = view.steering.template ?? "";
    fill(find(".draft"), draft, (tag, index) => tagChip(tag, () => editDraft(draft.toSpliced(index, 1))));
    find(".apply").disabled = !draft.length || draft.join(" ") === view.steering.template;
    find(".shape [data-control=template]").disabled = !view.steering.template;
    const subject = `${view.caption?.model} ${view.photo}`;
    if (find(".shape").open && !find(".shape").hidden && view.state === "done" && !view.shapes.length && shapesAskedFor !== subject) {
      shapesAskedFor = subject;
      ask("shapes");
    }
  }

  function editDraft(tags) {
    draft = tags;
    showShape();
  }

  function showWording() {
    const { opening, banned = [] } = view.steering;
    const limits = banned.map((word) => [`no ${word}`, "unban", word]);
    if (opening) limits.unshift([`${opening}…`, "opening", ""]);
    find(".wording .current").textContent = limits.map(([text]) => text).join(", ");
    fill(find(".limits"), limits, ([text, control, value]) => chip(text, true, () => change(control, value)));
  }

  function showOffers(list, captions, scores, choose) {
    const offers = captions.map((summary) => [summary, summary.caption === view.caption?.caption, scores[summary.caption]]);
    fill(list, offers, ([summary, shown, score]) => {
      const { objects = [], banned = [], template } = summary.steering ?? {};
      const judged = score !== undefined && `judged ${Math.round(100 * score)}`;
      const words = [objects.length && `with ${objects.join(", ")}`, banned.length && `without ${banned.join(", ")}`];
      const how = [judged, ...words, template].filter(Boolean).join(" · ");
      const onclick = () => choose(summary);
      return make("button", { ariaPressed: shown, onclick }, make("span", { textContent: summary.caption }), make("small", { textContent: how }));
    });
  }

  function ask(kind) {
    waitFor(kind === "shapes" ? "Trying shapes on this photo…" : "Writing more captions…");
    trigger("expand", { kind });
  }

  function waitFor(text) {
    find(".busy").textContent = text;
  }

  find(".palette").append(...Object.keys(tagNames).map((tag) => tagChip(tag, () => editDraft([...draft, tag]))));
  find(".apply").onclick = () => change("template", draft.join(" "));
  find(".shape").ontoggle = showShape;
  find(".pick").onclick = ({ target }) => {
    target.ariaPressed = target.ariaPressed !== "true";
    showObjects();
  };
  for (const button of element.querySelectorAll("button[data-control]")) {
    button.onclick = () => change(button.dataset.control, button.dataset.value);
  }
  for (const button of element.querySelectorAll("[data-offer]")) button.onclick = () => ask(button.dataset.offer);
  for (const form of element.querySelectorAll("form")) {
    form.oninput = () => form.classList.remove("sent");
    form.onsubmit = (event) => {
      event.preventDefault();
      if (!form.elements[0].value.trim()) return;
      find("form.sent")?.classList.remove("sent");
      form.classList.add("sent");
      change(form.dataset.control, form.elements[0].value);
    };
  }
  find("[data-control=clear]").hidden = true;
  find(".objects").dataset.empty = "Choose a photo first.";
  showStyles();
  onMessage(receive);
}
