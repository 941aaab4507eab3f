import picocolors from 'picocolors';
import { describeExemption } from '../../engine/settings.js';
import { formatRef } from '../../kube/object.js';
import { formatPlace } from '../../text/source.js';
import { plural, printable } from '../../text/words.js';
import { count, type Item, type Report } from '../report.js';

type Colors = ReturnType<typeof picocolors.createColors>;

const where = (file: string, line: number | undefined): string => printable(formatPlace(file, line));

function describe({ finding, excerpt }: Item, { bold, dim, red, yellow }: Colors): string {
  const { file, line, severity, policy, object, message, fix, remedy } = finding;
  const heading = [
    ...(file === undefined ? [] : [bold(where(file, line))]),
    (severity === 'deny' ? red : yellow)(severity),
    policy,
    printable(formatRef(object)),
  ];
  return [
    heading.join('  '),
    ...(excerpt === undefined ? [] : [dim(`  | ${printable(excerpt.replaceAll('\t', ' '))}`)]),
    `  ${printable(message)}`,
    `  fix: ${printable(fix)}`,
    ...(remedy === undefined
      ? []
      : [
          '',
          ...remedy
            .trimEnd()
            .split('\n')
            .map((each) => `    ${printable(each)}`),
        ]),
  ].join('\n');
}

export function summaryOf(report: Report): string {
  const { checked, audited, exempted, skipped, errors } = report;
  const counts = [
    `${count(report, 'deny')} denied`,
    `${count(report, 'warn')} warned`,
    audited.length > 0 && `${audited.length} recorded in audit mode`,
    exempted > 0 && `${exempted} exempted`,
    skipped.length > 0 && `${skipped.length} skipped`,
    errors.length > 0 && plural(errors.length, 'error'),
  ];
  return `${plural(checked, 'object')} checked: ${counts.filter(Boolean).join(', ')}`;
}

export function text(report: Report): string {
  const { FORCE_COLOR, NO_COLOR, TERM } = process.env;
  const isForced = FORCE_COLOR !== undefined && FORCE_COLOR !== '0';
  const colors = picocolors.createColors(!NO_COLOR && (isForced || (process.stdout.isTTY && TERM !== 'dumb') || false));
  const notes = [
    ...report.errors.map(
      ({ file, line, message }) => `${colors.bold(where(file, line))}  ${colors.red('error')}  ${printable(message)}`,
    ),
    ...report.skipped.map(({ file, reason }) => colors.dim(`${printable(file)}  skipped  ${printable(reason)}`)),
    ...report.expiredExemptions.map((entry) => `${colors.yellow('note')}  ${printable(describeExemption(entry))}`),
  ];
  const blocks = [...report.items.map((item) => describe(item, colors)), notes.join('\n'), summaryOf(report)];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}
