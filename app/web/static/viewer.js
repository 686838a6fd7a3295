// The photo and its words. All maps arrive with the caption, so pointing at things asks nothing of the server.
function mountViewer(element, trigger) {
  const LEGENDS = {
    attention: "Where the model looked as it wrote each word.",
    grounding: "Where an image-text matcher finds each word.",
  };
  const [viewer, problem, frame, photo, heat, list, note, legend, plain, doubt, box, regions, workings] = [
    "viewer", "problem", "frame", "photo", "heat", "words", "note", "legend", "plain", "doubt", "box", "regions", "workings",
  ].map((name) => element.querySelector(`.${name}`));
  const kindButtons = element.querySelectorAll("[data-kind]");
  const fileButtons = element.querySelectorAll("[data-file]");

  let caption = null;
  let abilities = [];
  let shows = "";
  let preferredKind = "attention";
  let hovered = null;
  let pinned = null;

  const words = () => caption?.words ?? [];
  const buttons = () => [...list.querySelectorAll(".word")];
  const typed = () => caption !== null && caption.model === null;
  const attends = () => !typed() && abilities.includes("attention");
  const kind = () => (attends() ? preferredKind : "grounding");
  const hasMaps = () => Boolean(words()[0]?.[kind()]);

  function receive(message) {
    if (message.download) {
      make("a", { href: message.download.url, download: message.download.name }).click();
      return;
    }
    const redundant = message.state === "done" && !message.error && message.caption?.caption === caption?.caption;
    if (!redundant) {
      // Grounding that lands after a complaint must not wipe it away.
      problem.textContent = message.error ?? "";
      problem.hidden = !message.error;
    }
    if (!message.photo) return;
    if (photo.getAttribute("src") !== message.photo) photo.src = message.photo;
    const isNew = message.caption?.caption !== caption?.caption;
    if (isNew) hovered = pinned = null;
    ({ caption, abilities, shows } = message);
    viewer.dataset.state = message.state;
    photo.alt = caption?.caption ?? "The chosen photo";
    showWords(isNew);
    showSteering(message.plain);
    showControls();
    showMap();
  }

  // Buttons whose word is unchanged stay, so that only new and revised words fade in and focus is kept.
  // A sentence that grew outward is shown growing, from its guiding word.
  function showWords(isNew) {
    for (const mark of list.querySelectorAll(".break")) mark.remove();
    words().forEach((word, index) => {
      let button = list.children[index];
      if (button?.firstChild.textContent !== word.text || word.turn !== null && isNew) {
        const fresh = wordButton(word.text, index);
        button ? button.replaceWith(fresh) : list.append(fresh);
        button = fresh;
      }
      const percent = word.probability === null ? "" : percentOf(word.probability);
      button.lastChild.textContent = percent;
      button.style.setProperty("--probability", word.probability ?? 0);
      button.ariaDescription = [percent && "the figure is its probability", word.tag, ...markWord(button, word)].filter(Boolean).join(", ");
      word.tag ? (button.dataset.tag = word.tag) : delete button.dataset.tag;
    });
    while (list.children.length > words().length) list.lastChild.remove();
    layOutWords(list, words());
  }

  function wordButton(text, index) {
    const button = make("button", { className: "word" }, make("span", { textContent: text, dir: "auto" }), make("small"));
    button.onpointerenter = () => point(index, pinned);
    button.onpointerleave = () => point(null, pinned);
    button.onfocus = button.onclick = () => point(null, index);
    return button;
  }

  function showSteering(plainText) {
    plain.hidden = !(caption?.steering && plainText);
    plain.lastChild.textContent = plainText;
    const unseen = caption?.unseen ?? [];
    doubt.hidden = !unseen.length;
    doubt.textContent = `The photo does not seem to hold ${unseen.map((name) => `“${name}”`).join(" or ")}.`;
  }

  function showControls() {
    const state = viewer.dataset.state;
    for (const button of kindButtons) button.ariaPressed = button.dataset.kind === kind();
    kindButtons[0].disabled = !attends();
    for (const button of fileButtons) button.disabled = state === "writing" || !hasMaps();
    legend.textContent = LEGENDS[kind()];
    if (state === "writing") note.textContent = caption ? "Writing…" : "Looking at the photo…";
    else if (!hasMaps()) note.textContent = state === "grounding" ? "Finding the words in the photo…" : "";
    else if (caption.truncated) note.textContent = "Cut short by the length limit. Raise it under Search settings.";
    else if (typed()) note.textContent = "Point at a word or at the photo. No model wrote this, so it has no attention.";
    else note.textContent = `Point at a word or at the photo. Under each word is the probability that the model gave it. ${shows}`;
  }

  function point(nowHovered, nowPinned) {
    [hovered, pinned] = [nowHovered, nowPinned];
    showMap();
  }

  function showMap() {
    const shown = hovered ?? pinned;
    const map = words()[shown]?.[kind()];
    if (map) heatmap.paint(heat, map);
    heat.classList.toggle("on", Boolean(map));
    showBox(box, attends() && kind() === "grounding" ? null : words()[shown]);
    showRegions(regions, caption, words()[shown]);
    showWorkings(workings, caption, shown);
    buttons().forEach((button, index) => {
      button.ariaPressed = index === shown;
      button.tabIndex = index === (pinned ?? 0) ? 0 : -1;
    });
  }

  function light(levels) {
    buttons().forEach((button, index) => button.style.setProperty("--lit", levels[index] ?? 0));
  }

  frame.onpointermove = frame.onpointerdown = (event) => {
    if (!hasMaps()) return;
    if (event.type === "pointerdown") point(null, null);
    const box = frame.getBoundingClientRect();
    const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    light(heatmap.claims(words().map((word) => word[kind()]), x, y));
  };
  frame.onpointerleave = (event) => event.pointerType === "mouse" && light([]);
  list.onpointerover = () => light([]);
  photo.onload = () => frame.style.setProperty("--aspect", photo.naturalWidth / photo.naturalHeight);

  addEventListener("keydown", (event) => {
    const busyElsewhere = event.target.closest("input, textarea, select, dialog, [role=tab]");
    if (busyElsewhere || event.altKey || event.ctrlKey || event.metaKey || !list.checkVisibility()) return;
    const count = words().length;
    const from = hovered ?? pinned;
    const to = { ArrowRight: (from ?? -1) + 1, ArrowLeft: (from ?? count) - 1 + count }[event.key];
    if (event.key === "Escape") point(null, null);
    if (to === undefined || !count) return;
    event.preventDefault();
    buttons()[to % count].focus();
    point(null, to % count);
  });

  for (const button of kindButtons) {
    button.onclick = () => {
      preferredKind = button.dataset.kind;
      showControls();
      showMap();
    };
  }
  for (const button of fileButtons) {
    button.onclick = () => trigger("download", { file: button.dataset.file === "json" ? "json" : kind() });
  }
  onMessage(receive);
}
