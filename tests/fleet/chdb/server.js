// server.js --config-file=FILE
// As much of ClickHouse's HTTP interface as ereport uses, in front of chdb's engine.
'use strict';

const fs = require('fs');
const http = require('http');
const {buffer} = require('stream/consumers');
const {Session} = require('chdb');

const config = fs.readFileSync(process.argv[2].replace('--config-file=', ''), 'utf8');
const setting = (name) => config.match(`<${name}>([^<]*)<`)[1];
const session = new Session(setting('path'));
const rowsFile = `${setting('log')}.rows`;

async function run(sql) {
  return (await session.queryAsync(sql, {format: 'TabSeparated'})).bytes();
}

function insert(sql, rows) {
  fs.writeFileSync(rowsFile, rows);
  return run(sql.replace(/FORMAT RowBinary$/, `FROM INFILE '${rowsFile}' $&`));
}

async function answer(request, body) {
  const parameters = new URL(request.url, 'http://localhost').searchParams;
  await run(`USE \`${parameters.get('database') ?? 'default'}\``);
  await run('DROP TEMPORARY TABLE IF EXISTS given');
  if (parameters.has('query')) {
    return insert(parameters.get('query'), body);
  }
  if (!parameters.has('given_structure')) {
    return run(body.toString());
  }
  const form = await new Response(body, {headers: request.headers}).formData();
  await run(`CREATE TEMPORARY TABLE given (${parameters.get('given_structure')})`);
  await insert('INSERT INTO given FORMAT RowBinary', Buffer.from(await form.get('given').arrayBuffer()));
  return run(form.get('query'));
}

// The one session has one database and one `given` at a time.
let turn = Promise.resolve();

http.createServer(async (request, response) => {
  try {
    const body = await buffer(request);
    const answered = turn.then(() => answer(request, body));
    turn = answered.catch(() => {});
    response.end(await answered);
  } catch (error) {
    response.writeHead(500).end(error.message);
  }
}).listen(Number(setting('http_port')), '127.0.0.1', () => {
  fs.appendFileSync(setting('log'), 'Ready for connections\n');
});
