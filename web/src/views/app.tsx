import { token, usePlace } from "../state/address";
import { lastFailure, refusedToken } from "../state/api";
import { useAtom } from "../state/atom";
import { exported } from "../state/exported";
import type { Host } from "../logic/agent";
import { useReply } from "../state/replies";
import { Home } from "./agent/home";
import { HostContext } from "./agent/host";
import { NewRecording } from "./agent/new-recording";
import { SignIn } from "./agent/sign-in";
import { DiffPage } from "./diff/diff";
import { IconButton } from "./parts/controls";
import { Diagnoses, Guard } from "./parts/pane";
import { ResultPage } from "./result/result";

function Pages() {
  const { page, result } = usePlace();
  const host = useReply<Host>("host").reply;
  const content =
    page === "record" ? (
      <NewRecording />
    ) : page === "diff" ? (
      <DiffPage />
    ) : result ? (
      <ResultPage key={result} id={result} />
    ) : (
      <Home />
    );
  return <HostContext.Provider value={host}>{content}</HostContext.Provider>;
}

export function App() {
  const given = useAtom(token);
  const refused = useAtom(refusedToken) === given;
  const failure = useAtom(lastFailure);
  if (exported) return <ResultPage id={exported.id} />;
  if (!given || refused) return <SignIn refused={refused} />;
  return (
    <>
      <Guard key={given}>
        <Pages />
      </Guard>
      {failure && (
        <div class="toast" role="alert">
          <Diagnoses diagnoses={[failure]} />
          <IconButton icon="close" label="Dismiss" onClick={() => (lastFailure.value = null)} />
        </div>
      )}
    </>
  );
}
