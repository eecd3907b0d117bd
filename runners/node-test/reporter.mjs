// Node's JUnit report, with one more failing case for each failure that it would leave out.
// The exit code cannot tell of those while a case fails, and Node 20 cannot leave a case out.
import { junit } from "node:test/reporters";

async function* withOtherFailures(events) {
  const others = new Map();
  for await (const event of events) {
    const { name, message, details } = event.data;
    if (details?.type === "suite" && details.error?.failureType === "hookFailed") {
      others.set(`a hook of ${name}`, details.error);
    } else if (event.type === "test:diagnostic" && /generated asynchronous activity/.test(message)) {
      others.set("an error after its test had ended", new Error(message));
    }
    yield event;
  }
  for (const [name, error] of others) {
    yield { type: "test:start", data: { name, nesting: 0 } };
    yield { type: "test:fail", data: { name, nesting: 0, details: { duration_ms: 0, error } } };
  }
}

export default (events) => junit(withOtherFailures(events));
