// Dropped, pasted and webcam photos all go through the upload button, so the server has one way in.
const photoSources = {};

function takeDroppedPhotos(element, tab, maxBytes, complain) {
  const fileInput = () => document.querySelector(`${tab} input[type=file]`);

  function send(file) {
    const transfer = new DataTransfer();
    transfer.items.add(file);
    fileInput().files = transfer.files;
    fileInput().dispatchEvent(new Event("change", { bubbles: true }));
  }

  // Refuse an oversized file by name, before a byte of it is sent.
  addEventListener("change", (event) => {
    const file = event.target === fileInput() && event.target.files[0];
    if (!file || file.size <= maxBytes) return;
    event.stopPropagation();
    event.target.value = "";
    complain(`${file.name}: ${Math.round(file.size / 2 ** 20)} MB is over the limit of ${maxBytes / 2 ** 20} MB`);
  }, true);

  function take(event, files) {
    if (!files.length || !element.checkVisibility()) return;
    event.preventDefault();
    send(files[0]);
  }
  addEventListener("paste", (event) => take(event, event.clipboardData.files));
  addEventListener("drop", (event) => take(event, event.dataTransfer.files));
  addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  return { send, fileInput };
}

function mountPhotoSources(element, maxBytes) {
  const complain = (error) => tellViewer({ error });
  const { send, fileInput } = takeDroppedPhotos(element, "#caption-tab", maxBytes, complain);
  const camera = element.querySelector(".camera");
  const video = camera.querySelector("video");
  element.querySelector(".invitation").onclick = () => fileInput().click();

  photoSources.paste = async () => {
    try {
      for (const item of await navigator.clipboard.read()) {
        const type = item.types.find((name) => name.startsWith("image/"));
        if (type) return send(new File([await item.getType(type)], `pasted.${type.split("/")[1]}`, { type }));
      }
      complain("There is no picture on the clipboard.");
    } catch {
      complain("The browser did not let the page read the clipboard. Press Ctrl+V or ⌘V instead.");
    }
  };

  photoSources.webcam = async () => {
    if (!navigator.mediaDevices) return complain("Browsers offer the webcam only on localhost or over HTTPS.");
    try {
      video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 1280 } } });
      await video.play();
      camera.returnValue = "";
      camera.showModal();
    } catch (error) {
      complain(`The webcam could not be opened: ${error.message}`);
    }
  };

  camera.onclose = () => {
    if (camera.returnValue === "take") {
      const still = make("canvas", { width: video.videoWidth, height: video.videoHeight });
      still.getContext("2d").drawImage(video, 0, 0);
      still.toBlob((blob) => send(new File([blob], "webcam.jpg", { type: blob.type })), "image/jpeg", 0.92);
    }
    for (const track of video.srcObject.getTracks()) track.stop();
  };
}
