// What Streamlit's upload boxes lack. The browser tests check each part against the installed release.
(() => {
  if (window.hasUploadFixes) return;
  window.hasUploadFixes = true;
  const ignored = new Set(IGNORED_FOLDERS); // chooser.py fills this in
  const boxOf = (event) => event.target.closest?.("[data-testid=stFileUploader]");

  // 1. Streamlit names an upload by `webkitRelativePath`, which a browser leaves empty for a dropped
  // folder. Its drop zone has by then noted the path, as "/project/app.py" or, with no folder, "./app.py".
  const native = Object.getOwnPropertyDescriptor(File.prototype, "webkitRelativePath").get;
  Object.defineProperty(File.prototype, "webkitRelativePath", {
    get() {
      return native.call(this) || (this.path ?? "").replace(/^\.?\//, "");
    },
  });

  // 2. Folders such as .git and .venv are never read, and would take minutes to upload.
  // A browser that walks a dropped folder by other means uploads them, and the app passes over them.
  if (window.FileSystemDirectoryHandle) {
    const values = FileSystemDirectoryHandle.prototype.values;
    FileSystemDirectoryHandle.prototype.values = async function* () {
      for await (const entry of values.call(this)) if (!ignored.has(entry.name)) yield entry;
    };
  }
  const leaveOutIgnored = (input) => {
    const kept = new DataTransfer();
    for (const file of input.files)
      if (!file.webkitRelativePath.split("/").slice(1).some((name) => ignored.has(name))) kept.items.add(file);
    if (kept.files.length < input.files.length) input.files = kept.files;
  };

  // 3. style.css hides Open while a listed file is on its way. This covers the time before it is listed.
  const markUntilListed = (box) => {
    const listed = () => box.querySelectorAll("[data-testid=stFileChip]").length;
    const before = listed();
    box.dataset.waiting = "";
    new MutationObserver((_, observer) => {
      if (listed() === before) return;
      delete box.dataset.waiting;
      observer.disconnect();
    }).observe(box, { childList: true, subtree: true });
  };
  const onChosen = (event) => {
    const box = boxOf(event);
    if (box && event.target.webkitdirectory && event.type === "change") leaveOutIgnored(event.target);
    if (box && (event.dataTransfer ?? event.target).files?.length) markUntilListed(box);
  };
  document.addEventListener("change", onChosen, true);
  document.addEventListener("drop", onChosen, true);

  // An error may appear above or below the part of the page that is in view.
  new MutationObserver(() => {
    const error = document.querySelector("[class*=st-key-errors] [data-testid=stAlert]:not([data-seen])");
    if (!error) return;
    error.dataset.seen = "";
    error.scrollIntoView({ block: "center" });
  }).observe(document.body, { childList: true, subtree: true });
})();
