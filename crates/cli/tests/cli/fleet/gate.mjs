// Stands before Temporal as a hosted one does: it speaks TLS on port 7443, and lets only one API key through.
import { readFileSync } from "node:fs";
import { connect, createSecureServer } from "node:http2";

const temporal = connect("http://127.0.0.1:7233");
const gate = createSecureServer({ key: readFileSync("gate.key"), cert: readFileSync("gate.pem") });

gate.on("stream", (stream, headers) => {
  stream.on("error", () => {});
  if (headers.authorization !== "Bearer the-key") {
    const refusal = { ":status": 200, "content-type": "application/grpc", "grpc-status": 16, "grpc-message": "wrong key" };
    return stream.respond(refusal, { endStream: true });
  }
  const call = stream.pipe(temporal.request({ ...headers, ":scheme": "http" }));
  let trailers = {};
  call.on("error", () => stream.close());
  call.on("trailers", (given) => (trailers = given));
  call.on("response", (answer) => {
    if (stream.closed) return;
    if ("grpc-status" in answer) return stream.respond(answer, { endStream: true });
    stream.respond(answer, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers(trailers));
    call.pipe(stream);
  });
});
gate.listen(7443, "127.0.0.1", () => console.error("ready"));
