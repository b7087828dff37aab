import { useState } from "preact/hooks";
import { decode } from "../../logic/place";
import { setToken } from "../../state/address";
import { Nothing } from "../parts/pane";
import { TopBar } from "../top-bar";

export function SignIn({ refused }: { refused: boolean }) {
  const [text, setText] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    setToken(decode(text.trim().split("#")[1] ?? "").token ?? text.trim());
    setText("");
  };
  return (
    <>
      <TopBar title="Token" />
      <main>
        <Nothing title={refused ? "The agent does not accept this token" : "The agent needs its token"}>
          <p class="muted">
            {refused && "An agent makes a new token each time it starts, unless it reads one from a file. "}
            Paste the address that <code>hotline serve</code> printed, or the token alone. It is kept in this tab only.
          </p>
          <form class="row" onSubmit={submit}>
            <input
              class="grow"
              type="password"
              aria-label="Token"
              autocomplete="off"
              required
              pattern="\s*[!-~]+\s*"
              value={text}
              onInput={(event) => setText(event.currentTarget.value)}
            />
            <button class="button primary">Open</button>
          </form>
        </Nothing>
      </main>
    </>
  );
}
