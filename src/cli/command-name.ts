import path from 'node:path';

/** The other `bin` names of package.json, as they are typed. kubectl runs `kubectl-landfall` for `kubectl landfall`. */
const TYPED_AS = new Map([
  ['landfall', 'landfall'],
  ['kubectl-landfall', 'kubectl landfall'],
]);

/** What the user called this program. Node.js leaves the name of npm's link in `argv`. */
export const COMMAND_NAME = TYPED_AS.get(path.basename(process.argv[1] ?? '')) ?? 'policies';
