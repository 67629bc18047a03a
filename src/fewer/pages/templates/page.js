"use strict";
const hint = document.getElementById("hint");
const REACH = 24; // pixels: about a fingertip
const unpack = ({ distinct, places }, dot) => distinct[places[dot]];

function showHint(text, event) {
  hint.textContent = text;
  hint.hidden = false;
  hint.style.left = "0";
  const room = document.documentElement.clientWidth - hint.offsetWidth - 4;
  const above = event.clientY - hint.offsetHeight - 14;
  hint.style.left = `${Math.max(4, Math.min(event.clientX + 12, room))}px`;
  hint.style.top = `${above < 0 ? event.clientY + 20 : above}px`;
}

function bringToLife(figure, { names, frames }) {
  const svg = figure.querySelector("svg");
  const ring = svg.querySelector(".ring");
  const dots = [...svg.querySelectorAll(".dots circle")];
  const places = dots.map((dot) => [+dot.getAttribute("cx"), +dot.getAttribute("cy")]);
  const control = figure.querySelector("input, select");
  const current = () => frames[control ? control.value : 0];

  function point(event) {
    const toScreen = svg.getScreenCTM();
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(toScreen.inverse());
    const gaps = places.map(([x, y]) => Math.hypot(x - at.x, y - at.y));
    const nearest = gaps.indexOf(Math.min(...gaps));
    if (gaps[nearest] * toScreen.a > REACH) return leave();
    ring.setAttribute("cx", places[nearest][0]);
    ring.setAttribute("cy", places[nearest][1]);
    ring.setAttribute("visibility", "visible");
    const { about, texts } = current();
    showHint(`${names[nearest]}\n${about && `${about}: `}${unpack(texts, nearest)}`.trim(), event);
  }

  function leave() {
    hint.hidden = true;
    ring.setAttribute("visibility", "hidden");
  }

  function repaint() {
    const frame = current();
    dots.forEach((dot, at) => dot.setAttribute("fill", unpack(frame.colors, at)));
    svg.querySelectorAll(".center").forEach((mark, at) => {
      mark.style.translate = `${frame.centers[at][0]}px ${frame.centers[at][1]}px`;
    });
    figure.querySelector("output")?.replaceChildren(frame.name);
    figure.querySelector(".legend")?.replaceChildren(...frame.legend.map(legendEntry));
  }

  svg.addEventListener("pointermove", point);
  svg.addEventListener("pointerdown", point);
  // A finger leaves as soon as it lifts, so its hint stays until the page moves.
  svg.addEventListener("pointerleave", (event) => event.pointerType === "touch" || leave());
  addEventListener("scroll", leave);
  control?.addEventListener("input", repaint);
}

function legendEntry([color, name]) {
  const entry = document.createElement("li");
  entry.style.setProperty("--color", color);
  entry.textContent = name;
  return entry;
}

for (const data of document.querySelectorAll("figure script")) {
  bringToLife(data.parentElement, JSON.parse(data.textContent));
}
for (const wipe of document.querySelectorAll(".wipe")) {
  wipe.addEventListener("input", (event) => wipe.style.setProperty("--cut", `${event.target.value}%`));
}
