// Draws a widget's cells with the browser's own fonts, on a blank page of our own.
globalThis.paint = (width, height, cells) => {
  const LINE_HEIGHT = 16;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, width, height);
  pen.font = "13px sans-serif";
  pen.textBaseline = "middle";
  for (const { text, box, look } of cells) {
    const [x, y, wide, tall] = box;
    pen.fillStyle = { chosen: "#1a63d8", button: "#e4e7ec", field: "#f1f3f6" }[look] ?? "#fff";
    pen.fillRect(x, y, wide, tall);
    pen.fillStyle = { chosen: "#fff", disabled: "#a0a4ab" }[look] ?? "#111";
    const wraps = tall > 40; // only a dialog's message is that tall
    const lines = [""];
    for (const letter of text) {
      const full = wraps && (letter === "\n" || pen.measureText(lines.at(-1) + letter).width > wide - 12);
      if (full) lines.push("");
      lines[lines.length - 1] += letter.replace("\n", "");
    }
    const shown = lines.slice(0, Math.max(1, Math.floor(tall / LINE_HEIGHT)));
    shown.forEach((line, row) =>
      pen.fillText(line, x + 5, y + tall / 2 + LINE_HEIGHT * (row - (shown.length - 1) / 2), wide - 7)
    );
  }
  pen.strokeStyle = "#70757d";
  pen.strokeRect(0.5, 0.5, width - 1, height - 1);
  return canvas.toDataURL().split(",")[1];
};
