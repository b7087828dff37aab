// The viewer in a real Chromium. A journey fails on any console error, and on any request to another host.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";

import { Agent } from "../support/agent.js";
import { Scratch, waitFor } from "../support/hotline.js";

/** Its headless shell is the same engine, and opens a page for under half the CPU time. */
export function launchChromium(scratch) {
  const executablePath = scratch.run(["sh", "-c", "command -v chromium-headless-shell"]).stdout.trim();
  return chromium.launch({ executablePath });
}

export class Viewer {
  problems = [];
  #expected = [];

  static async open(browser, agent, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
    const viewer = Object.assign(new Viewer(), { page, agent });
    const note = (text) => viewer.#expected.some((pattern) => pattern.test(text)) || viewer.problems.push(text);
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => note(error.stack));
    page.on("dialog", (dialog) => note(`a script opened a dialog: ${dialog.message()}`));
    page.on("console", (message) => message.type() === "error" && note(`${message.text()} ${message.location().url}`));
    page.on("request", (request) => /^(file:|data:|http:\/\/127\.0\.0\.1:)/.test(request.url()) || note(request.url()));
    return viewer;
  }

  /** Chromium logs each refused request as an error, and this journey provokes one. */
  expectError(pattern) {
    this.#expected.push(pattern);
  }

  async visit(place) {
    await this.page.goto(this.agent.viewer(place));
    await this.settled();
  }

  /** Waits until no pane is loading. */
  settled() {
    return this.page.evaluate(async () => {
      const isBusy = () => !document.querySelector("main") || document.querySelector(".loading, [aria-busy=true]");
      for (let calm = 0; calm < 3; calm = isBusy() ? 0 : calm + 1) await new Promise(requestAnimationFrame);
    });
  }

  /** What the address holds, once it has these names. */
  place(...names) {
    return waitFor(`${names} in the address`, () => {
      const place = Object.fromEntries(new URLSearchParams(new URL(this.page.url()).hash.slice(1)));
      return names.every((name) => name in place) && place;
    });
  }

  control(role, name) {
    return this.page.getByRole(role, { name, exact: true });
  }

  async tab(name) {
    await this.control("navigation", "Views").getByRole("link", { name, exact: true }).click();
    await this.settled();
  }

  sees(text) {
    return this.page.getByText(text).first().waitFor();
  }

  table(label) {
    return this.page.locator(`.grid[aria-label="${label}"]`);
  }

  rows(label) {
    return this.table(label).locator("[role=rowgroup] > [role=row]");
  }

  /** The row that has a cell, or part of one, with exactly this text. */
  row(label, text) {
    return this.rows(label).filter({ has: this.page.getByText(text, { exact: true }) });
  }

  select(label, text) {
    return this.table(label).getByText(text, { exact: true }).click();
  }

  selected(label) {
    return this.table(label).locator("[aria-selected=true]");
  }

  /** Waits until the first column begins with these texts. */
  async begins(label, wanted) {
    const names = () => this.rows(label).locator(":scope > :first-child .clip").allTextContents();
    const agrees = async () => (await names()).slice(0, wanted.length).join() === wanted.join();
    await waitFor("", agrees).catch(async () => assert.deepEqual(await names(), wanted));
  }

  /** Drags within an element, between points whose coordinates run from 0 to 1. */
  async drag(locator, ...points) {
    const { x, y, width, height } = await locator.boundingBox();
    const [from, to] = points.map(([across, down]) => [x + across * width, y + down * height]);
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(...to, { steps: 3 });
    await this.page.mouse.up();
  }

  async assertAccessible() {
    if (!(await this.page.evaluate(() => "axe" in window))) await this.page.evaluate(axe.source);
    const { violations } = await this.page.evaluate(() =>
      window.axe.run({ resultTypes: ["violations"], preload: false }),
    );
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    const findings = serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    assert.deepEqual(findings, [], this.page.url());
  }

  async assertFits() {
    const overflow = await this.page.evaluate(() => {
      const { scrollWidth, scrollHeight } = document.documentElement;
      return [scrollWidth - innerWidth, scrollHeight - innerHeight];
    });
    assert.deepEqual(overflow, [0, 0], `the page outgrows the window at ${this.page.url()}`);
  }
}

/**
 * A suite with one browser, and one agent over the results that `prepare(scratch)` makes. `define` is
 * given `journey(name, [options], body)`, whose body gets a fresh Viewer, the scratch and the test's context.
 */
export function journeys(title, { prepare, serve = (scratch) => Agent.start(scratch), skip }, define) {
  describe(title, { skip }, () => {
    const scratch = new Scratch();
    let agent, browser;
    before(async () => {
      await prepare?.(scratch);
      [agent, browser] = await Promise.all([serve(scratch), launchChromium(scratch)]);
    });
    after(async () => {
      await browser?.close();
      await scratch.remove();
    });
    define((name, ...rest) => {
      const body = rest.pop();
      const options = rest[0] ?? {};
      it(name, { skip: options.skip, timeout: 300_000 }, async (t) => {
        const viewer = await Viewer.open(browser, agent, options);
        try {
          await body(viewer, scratch, t);
          assert.deepEqual(viewer.problems, []);
        } finally {
          await viewer.page.close();
        }
      });
    });
  });
}
