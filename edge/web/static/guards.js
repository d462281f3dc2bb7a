// Two rules for the whole page: a double tap is one tap, and the keyboard's focus is never lost.

const DOUBLE = 500; // milliseconds between the taps of a double tap
const NEAR = 24; // pixels between them
const NEAR_ON_PICTURE = 6; // where small things are tapped quickly, one after another

let last = { timeStamp: -DOUBLE };

/** The first tap may have put another control under the finger. A click by the keyboard has no `detail`. */
function dropSecondTap(event) {
  if (!event.detail || event.target.matches("input")) return;
  const near = event.target.closest(".stage") ? NEAR_ON_PICTURE : NEAR;
  const distance = Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY);
  if (event.timeStamp - last.timeStamp < DOUBLE && distance < near) {
    event.preventDefault();
    event.stopPropagation();
  } else last = event;
}

let path = [];
const isUsable = (node) => node.isConnected && !node.disabled && node.getClientRects().length > 0;

/** When the focused control has gone, the nearest part of the page that held it takes the focus. */
export function keepFocus() {
  const [focused, ...around] = path;
  if (!focused || isUsable(focused) || ![document.body, focused].includes(document.activeElement)) return;
  const holder = around.find(isUsable);
  if (holder && !holder.hasAttribute("tabindex")) holder.tabIndex = -1;
  holder?.focus({ preventScroll: true });
}

export function startGuards() {
  addEventListener("click", dropSecondTap, true);
  addEventListener("focusin", (event) => (path = event.composedPath().filter((node) => node instanceof HTMLElement)));
}
