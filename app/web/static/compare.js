// One photo through several models. Each result is a panel with its own copy of the photo, to draw that model's maps on.
const tellComparison = (message) => dispatchEvent(new CustomEvent("comparison-message", { detail: message }));

function mountComparison(element, maxBytes) {
  const [problem, invitation, list] = ["problem", "empty", "results"].map((name) => element.querySelector(`.${name}`));
  const milliseconds = (seconds) => `${Math.round(1000 * seconds).toLocaleString("en")} ms`;
  const text = (name, className, textContent) => make(name, { className, textContent });
  let panels = new Map();

  const complain = (error) => Object.assign(problem, { textContent: error ?? "", hidden: !error });
  takeDroppedPhotos(element, "#compare-tab", maxBytes, complain);

  // A finished panel stays as it is, with its open card and the keyboard's place in it.
  function receive({ photo, sentence, results, error }) {
    complain(error);
    invitation.hidden = Boolean(photo);
    const before = panels;
    panels = new Map();
    for (const result of photo ? results : []) {
      const key = JSON.stringify([result.name, result.writing, result.error, sentence]);
      panels.set(key, before.get(key)?.photo === photo ? before.get(key) : { photo, node: panel(result, photo, sentence) });
    }
    const isNewPhoto = photo && photo !== [...before.values()][0]?.photo;
    const nodes = [...panels.values()].map(({ node }) => node);
    for (const stale of [...list.children].filter((node) => !nodes.includes(node))) stale.remove();
    nodes.forEach((node, index) => list.children[index] === node || list.insertBefore(node, list.children[index]));
    if (isNewPhoto && list.getBoundingClientRect().top > innerHeight) list.scrollIntoView(); // on a phone, they lie below the controls
  }

  function panel(result, photo, sentence) {
    const [heat, box] = [make("canvas", { className: "heat" }), make("div", { className: "box", hidden: true })];
    const picture = make("img", { src: photo, alt: "", draggable: false });
    const frame = make("div", { className: "frame" }, picture, heat, make("div", { className: "regions", ariaHidden: true }), box);
    picture.onload = () => frame.style.setProperty("--aspect", picture.naturalWidth / picture.naturalHeight);
    const title = make("h3", {}, text("span", "", result.name), text("small", "", result.year ?? ""));
    const node = make("article", { ariaLabel: result.name, ariaBusy: !result.caption && !result.error }, title, make("div", { className: "stage" }, frame));
    if (result.error) node.append(Object.assign(text("p", "problem", result.error), { role: "alert" }));
    else if (result.caption) node.append(...captioned(result, node, heat, box, sentence));
    else node.append(text("p", "note", "Looking at the photo…"));
    return node;
  }

  function captioned({ caption, summary, shows, card, looking, writing }, node, heat, box, sentence) {
    const workings = make("div", { className: "workings" });
    const hasMaps = caption.words[0]?.attention;
    const led = sentence && hasMaps;
    const buttons = caption.words.map(wordButton);

    function showOwn(index) {
      const word = caption.words[index];
      if (word?.attention) heatmap.paint(heat, word.attention);
      heat.classList.toggle("on", Boolean(word?.attention));
      showBox(box, word);
      showRegions(node.querySelector(".regions"), caption, word);
      showWorkings(workings, caption, index);
      buttons.forEach((button, own) => (button.ariaPressed = own === index));
    }

    // Models that were led through one sentence all show the same word.
    node.showLedWord = led && showOwn;
    const show = led ? (index) => [...list.children].forEach((other) => other.showLedWord && other.showLedWord(index)) : showOwn;
    showOwn(-1);

    const focused = () => buttons.indexOf(document.activeElement);
    buttons.forEach((button, index) => {
      button.tabIndex = index ? -1 : 0;
      button.onpointerenter = button.onfocus = () => show(index);
      button.onpointerleave = button.onblur = () => show(focused());
      button.onclick = () => button.focus();
      button.onkeydown = ({ key }) => buttons[index + { ArrowLeft: -1, ArrowRight: 1 }[key]]?.focus();
    });
    const lacking = sentence ? "It has no attention maps, so this is its own caption." : "It has no attention maps.";
    const notes = [caption.truncated && "Cut short by the length limit.", hasMaps ? "Point at a word to see its attention." : lacking, !led && shows];
    const sentenceShown = make("div", { className: "words", role: "group", ariaLabel: "The caption. Arrow keys move between its words." }, ...buttons);
    layOutWords(sentenceShown, caption.words);
    return [
      sentenceShown,
      workings,
      text("p", "note", `${summary}. ${notes.filter(Boolean).join(" ")}`),
      text("p", "note time", `Encoders ${milliseconds(looking)} · words ${milliseconds(writing)}`),
      // The server made this markup from the card's Markdown, with raw HTML and links turned off.
      make("details", { hidden: !card }, make("summary", { textContent: "Model card" }), make("div", { className: "card", innerHTML: card })),
    ];
  }

  function wordButton(word) {
    const button = make("button", { className: "word" }, make("span", { textContent: word.text, dir: "auto" }));
    const chance = word.probability === null ? "it gives this word no probability" : `probability ${percentOf(word.probability)}`;
    button.title = [chance, ...markWord(button, word)].filter(Boolean).join(", ");
    return button;
  }

  addEventListener("comparison-message", ({ detail }) => detail && receive(detail));
}
