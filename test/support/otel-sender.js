// A stock OpenTelemetry SDK, which learns where to send only from its standard variables. Usage: otel-sender EXPORTER
import { context, SpanKind, trace } from "@opentelemetry/api";
import { detectResources, envDetector } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";

const { OTLPTraceExporter, ZipkinExporter } = await import(`@opentelemetry/exporter-${process.argv[2]}`);
const provider = new BasicTracerProvider({
  resource: detectResources({ detectors: [envDetector] }),
  spanProcessors: [new BatchSpanProcessor(new (OTLPTraceExporter ?? ZipkinExporter)())],
});
const tracer = provider.getTracer("shop");

for (let request = 1; request <= 20; request++) {
  const startTime = new Date(Date.now() - 1000);
  const after = (milliseconds) => new Date(startTime.getTime() + milliseconds);
  const root = tracer.startSpan("GET /cart", { kind: SpanKind.SERVER, startTime, attributes: { retries: [1, 2] } });
  const attributes = { "server.address": "db", "db.query.text": "SELECT hunter2" };
  const query = { kind: SpanKind.CLIENT, startTime, attributes };
  tracer.startSpan("SELECT", query, trace.setSpan(context.active(), root)).end(after(5));
  root.addEvent("done").end(after(10 * request));
}
await provider.forceFlush();
await provider.shutdown();
