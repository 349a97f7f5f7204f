"""Uses the page of `amxgen compare` as a reader does, with a real pointer and real keys."""

import json


class Reader:
    def __init__(self, tab):
        self.tab, self.ask = tab, tab.evaluate

    def open(self, page, fragment="", **size):
        self.tab.open(page, fragment, **size)
        self.wait()

    def wait(self):
        """Until the view that the address names has been drawn."""
        self.tab.settle()
        self.ask("shown")
        self.tab.settle()

    def back(self):
        self.tab.back()
        self.wait()

    def texts(self, selector):
        return self.ask(f"[...document.querySelectorAll({json.dumps(selector)})].map(one => one.textContent)")

    def text(self, selector):
        return " ".join(" ".join(self.texts(selector)).split())

    def find(self, selector, text=""):
        everything = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return f"{everything}.find(one => one.textContent.includes({json.dumps(text)}))"

    def box(self, element):
        return self.ask(f"{element}.getBoundingClientRect().toJSON()")

    def scroll_to(self, element):
        self.ask(f"{element}.scrollIntoView({{block: 'center'}})")
        self.tab.settle()

    def click(self, selector, text=""):
        self.scroll_to(element := self.find(selector, text))
        box = self.box(element)
        self.tab.click(box["x"] + min(box["width"] / 2, 30), box["y"] + box["height"] / 2)
        self.wait()

    def point(self, side, row, cycle):
        """Where a cycle lies in the row of that name, once its timeline is in the window."""
        self.scroll_to(f"explorer.timelines[{side}].canvas")
        return self.ask(f"""{{
            const timeline = explorer.timelines[{side}], box = timeline.canvas.getBoundingClientRect();
            const row = timeline.rows.find(one => one.name === {json.dumps(row)});
            [box.x + timeline.x({cycle}), box.y + row.top + row.height / 2] }}""")

    def painted_lengths(self):
        """For each timeline, how many pixels of its z port are painted."""
        return self.ask("""explorer.timelines.map(({canvas, rows}) => {
            const row = rows.find(one => one.name === "z port");
            const [left, y] = [GUTTER, row.top + 2].map(at => at * devicePixelRatio);
            const {data} = canvas.getContext("2d").getImageData(left, y, canvas.width - left, 1);
            return (data.findLastIndex(value => value) >> 2) / devicePixelRatio })""")

    def sees(self, element, x="box.width / 2", y="box.height / 2"):
        """Whether a point of the element is in the window with nothing over it."""
        return self.ask(f"""{{
            const one = {element}, box = one.getBoundingClientRect();
            one.contains(document.elementFromPoint(box.x + {x}, box.y + {y})) }}""")

    def sees_the_selection(self):
        spot = "explorer.spot.timeline"
        x, y = f"{spot}.x(explorer.spot.cycle)", "explorer.spot.row.top + 2"
        return self.ask(f"{x} >= GUTTER") and self.sees(f"{spot}.canvas", x, y)

    def tab_to(self, selector):
        for _ in range(40):
            self.tab.press("Tab")
            if self.ask(f"document.activeElement.matches({json.dumps(selector)})"):
                return
        raise AssertionError(f"the Tab key never reaches {selector}")
