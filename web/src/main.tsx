import { render } from "preact";

render(<h1>Hotline</h1>, document.body);
