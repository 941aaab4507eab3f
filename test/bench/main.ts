/** `npm run bench [-- PART...]`. It reads /proc, and so needs Linux. */
import { cpus, totalmem } from 'node:os';
import { benchApply } from './apply.js';
import { benchAudit } from './audit.js';
import { benchFiles } from './files.js';
import { benchRender } from './render.js';
import { header } from './table.js';
import { benchWebhook } from './webhook.js';
import { benchWorstCase } from './worst-case.js';

const PARTS = ['memory', 'reviews', 'relist', 'audit', 'growth', 'worst-case', 'files', 'render', 'apply'];
const asked = process.argv.slice(2);
if (!asked.every((part) => PARTS.includes(part))) throw new Error(`the parts are ${PARTS.join(', ')}`);
const wants = (part) => asked.length === 0 || asked.includes(part);

console.log(
  `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
header();
await benchWebhook(wants);
if (wants('audit')) await benchAudit();
if (wants('worst-case')) await benchWorstCase();
if (wants('files')) await benchFiles();
if (wants('render')) await benchRender();
if (wants('apply')) await benchApply();
