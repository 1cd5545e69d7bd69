// Takes the test's commands one at a time, and carries them out on the page in the frame.
/* global document, fetch, setTimeout, NodeFilter */

const frame = document.querySelector("iframe");
const page = () => frame.contentDocument;
const box = ({ left, top, right, bottom }) => ({ left, top, right, bottom });

/** Whether the element's last character lies outside a box that clips it. */
function hidesItsEnd(element) {
  const walker = page().createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let last;
  while (walker.nextNode()) last = walker.currentNode.data.trim() ? walker.currentNode : last;
  if (!last) return false;
  const range = page().createRange();
  const end = last.data.trimEnd().length;
  range.setStart(last, end - 1);
  range.setEnd(last, end);
  const { bottom } = range.getBoundingClientRect();
  for (let outer = last.parentElement; outer !== page().body; outer = outer.parentElement) {
    const clips = frame.contentWindow.getComputedStyle(outer).overflowY !== "visible";
    if (clips && bottom > outer.getBoundingClientRect().bottom + 1) return true;
  }
  return false;
}

const commands = {
  open: ({ path, width, height }) =>
    new Promise((resolve) => {
      Object.assign(frame, { width, height, onload: () => resolve(null), src: path });
    }),

  all: ({ selector }) =>
    [...page().querySelectorAll(selector)].map((element) => ({
      text: element.innerText,
      label: element.getAttribute("aria-label"),
      colour: frame.contentWindow.getComputedStyle(element).color,
      background: frame.contentWindow.getComputedStyle(element).background,
      before: frame.contentWindow.getComputedStyle(element, "::before").content,
      counter_set: frame.contentWindow.getComputedStyle(element).counterSet,
      is_focusable: element.tabIndex >= 0,
      is_shown: element.checkVisibility(),
      hides_its_end: element.checkVisibility() && element !== page().body && hidesItsEnd(element),
      ...box(element.getBoundingClientRect()),
    })),

  async click({ selector }) {
    const element = page().querySelector(selector);
    element.click();
    // Following a link is the browser's next task, or a later one.
    do await new Promise((resolve) => setTimeout(resolve, 20));
    while (element.hash && !page().querySelector(element.hash).matches(":target"));
    return null;
  },

  visit: ({ selector }) =>
    new Promise((resolve) => {
      frame.onload = () => resolve(null);
      page().querySelector(selector).click();
    }),

  pretend({ medium }) {
    const rules = [...page().styleSheets[0].cssRules].filter((rule) => rule.media?.mediaText.includes(medium));
    if (rules.length === 0) throw new Error(`no rule for ${medium}`);
    rules.forEach((rule) => (rule.media.mediaText = "all"));
    return null;
  },

  unfold() {
    page().querySelectorAll("details").forEach((details) => (details.open = true));
    return null;
  },

  async follow({ selector }) {
    const response = await fetch(page().querySelector(selector).href);
    return response.ok ? response.text() : null;
  },

  state: () => ({
    title: page().title,
    resources: frame.contentWindow.performance.getEntriesByType("resource").length,
    overflows: page().documentElement.scrollWidth > page().documentElement.clientWidth,
  }),
};

for (let answer = { ok: null }; ; ) {
  const command = await (await fetch("/next", { method: "POST", body: JSON.stringify(answer) })).json();
  try {
    answer = { ok: await commands[command.do](command) };
  } catch (error) {
    answer = { error: String(error) };
  }
}
