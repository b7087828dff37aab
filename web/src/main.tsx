import { render } from "preact";
import { followAddress } from "./state/address";
import { exported } from "./state/exported";
import { followAgent } from "./state/live";
import { followTheme } from "./state/theme";
import { App } from "./views/app";

followTheme();
followAddress();
if (!exported) void followAgent();
render(<App />, document.body.appendChild(Object.assign(document.createElement("div"), { id: "viewer" })));
