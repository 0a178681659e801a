// Prints Dolos's pairs as JSON. Arguments: its options as JSON, the stub, and the files.
import { basename } from "node:path";
import { Dolos } from "@dodona/dolos-lib";

const [options, stub, ...files] = process.argv.slice(2);
const report = await new Dolos({ language: "python", ...JSON.parse(options) }).analyzePaths(files, stub);
const name = (file) => basename(file.path, ".py");
console.log(JSON.stringify(report.allPairs().map((p) => [name(p.leftFile), name(p.rightFile), p.similarity])));
