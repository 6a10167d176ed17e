import { sum } from "../../dist/base/collections.js";
import { predict } from "../alphar/predict.js";
import { HOGS, SHOP } from "./stage.js";

const NAMES = Object.keys(SHOP);
const BURNERS = Array.from({ length: HOGS.burner.replicas }, (_, index) => `burner${index}`);
const CALL = { service: "web", calls: [{ service: "catalog" }, { service: "orders" }] };

const weighted = (names, weight) => Object.fromEntries(names.map((name) => [name, weight]));

/**
 * The shop as the simulator sees it, from a run at light load and from the disk hog's use on its own. Nothing comes
 * from the runs that it is asked to predict.
 */
function describe({ light, writerAlone }, { perSecond, bytes }, withHogs) {
  const { cpu, written: disk } = writerAlone.use.writer;
  const cpuTimes = NAMES.map((name) => (1000 * light.use[name].cpu) / light.perSecond);
  const shop = (fixedTime) =>
    Object.fromEntries(
      NAMES.map((name, index) => [
        name,
        {
          cpuTime: cpuTimes[index],
          fixedTime: fixedTime / NAMES.length,
          diskBytes: SHOP[name].writes ? bytes : 0,
          variability: 0,
          threads: 1,
        },
      ]),
    );
  const pool = { cpu: NAMES.length, disk, weights: weighted(NAMES, 1) };
  const explained = predict({ services: shop(0), requests: [{ perSecond: light.perSecond, call: CALL }] }, [pool]).mean;
  const hogs = {
    ...Object.fromEntries(BURNERS.map((name) => [name, { appetite: { cpu: 1, disk: 0 } }])),
    writer: { appetite: { cpu, disk } },
  };
  return {
    services: { ...shop(Math.max(0, light.mean - explained)), ...(withHogs && hogs) },
    requests: [{ perSecond, call: CALL }],
  };
}

/** Predicted against measured response times, for each allocation in `cases`. */
export function simulatorTable(calibration, load, cases) {
  const errors = [];
  const rows = cases.map(({ title, measured, cores, weight = 100, withHogs = false }) => {
    const weights = { ...weighted(NAMES, weight), ...(withHogs && weighted([...BURNERS, "writer"], 100)) };
    const pool = { cpu: cores, disk: calibration.writerAlone.use.writer.written, weights };
    const predicted = predict(describe(calibration, { ...load, perSecond: measured.perSecond }, withHogs), [pool]);
    const cells = ["mean", "p95"].flatMap((figure) => {
      const error = predicted[figure] / measured[figure] - 1;
      errors.push(Math.abs(error));
      return [measured[figure].toFixed(1), predicted[figure].toFixed(1), `${(100 * error).toFixed(0)}%`];
    });
    return [title, ...cells];
  });
  return {
    title: "The simulator against the lab, in ms",
    columns: ["Allocation", "Mean", "Predicted", "Error", "p95", "Predicted", "Error"],
    rows,
    notes: [`The mean absolute error is ${((100 * sum(errors)) / errors.length).toFixed(0)}%.`],
  };
}
