// Gradio gives every file field one name, and nests the button that adds files in another. Screen readers trip on both.
function mendFileField(field) {
  const label = field.querySelector("[data-testid=block-label]")?.textContent.trim();
  for (const zone of field.querySelectorAll("button.upload-container:not([inert])")) {
    const outer = zone.parentElement.closest("button");
    if (outer) {
      zone.inert = true;
      outer.ariaLabel = outer.title = `${label}: add more`;
      outer.onclick = () => zone.querySelector("input").showPicker();
    } else {
      zone.ariaLabel = `${label}: ${zone.textContent.replace(/\s+/g, " ").trim()}`;
    }
  }
}

new MutationObserver(() => document.querySelectorAll(".file-field").forEach(mendFileField)).observe(document.body, { childList: true, subtree: true });
