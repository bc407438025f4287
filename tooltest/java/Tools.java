import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import liquibase.change.Change;
import liquibase.changelog.ChangeLogParameters;
import liquibase.changelog.ChangeSet;
import liquibase.database.Database;
import liquibase.database.core.UnsupportedDatabase;
import liquibase.database.jvm.JdbcConnection;
import liquibase.parser.core.formattedsql.FormattedSqlChangeLogParser;
import liquibase.resource.DirectoryResourceAccessor;
import org.flywaydb.core.Flyway;

/**
 * Runs Flyway and Liquibase in one JVM for all tests. Each line of input is an action, a folder
 * and a JDBC URL, with tabs between. Each answer is one line: "ok", or "refused" and the reason.
 */
final class Tools {
  private Tools() {}

  public static void main(String[] args) throws Exception {
    var answers = System.out;
    System.setOut(System.err);
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      String[] fields = line.split("\t");
      try {
        run(fields[0], Path.of(fields[1]), fields[2]);
        answers.println("ok");
      } catch (Exception e) {
        answers.println("refused " + e.toString().replaceAll("\\s+", " "));
      }
    }
  }

  private static void run(String action, Path folder, String url) throws Exception {
    if (action.equals("flyway")) {
      Flyway.configure().dataSource(url, null, null).locations("filesystem:" + folder).load().migrate();
      return;
    }
    try (Connection connection = DriverManager.getConnection(url)) {
      liquibase(folder, connection, action.equals("liquibase-rollback"));
    }
  }

  /** Liquibase parses, validates, cuts and sends the changesets. Its own tables need a ClickHouse extension, and are left out. */
  private static void liquibase(Path folder, Connection connection, boolean rollback) throws Exception {
    Database database = new UnsupportedDatabase();
    database.setConnection(new JdbcConnection(connection));
    List<ChangeSet> changeSets = new ArrayList<>();
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.sorted().skip(rollback ? 1 : 0).toList()) {
        var log = new FormattedSqlChangeLogParser()
            .parse(file.getFileName().toString(), new ChangeLogParameters(), new DirectoryResourceAccessor(folder));
        changeSets.addAll(log.getChangeSets());
      }
    }
    if (rollback) {
      Collections.reverse(changeSets);
    }
    for (ChangeSet changeSet : changeSets) {
      for (Change change : rollback ? changeSet.getRollback().getChanges() : changeSet.getChanges()) {
        var problems = change.validate(database);
        if (problems.hasErrors()) {
          throw new IllegalArgumentException(problems.toString());
        }
        database.executeStatements(change, changeSet.getChangeLog(), List.of());
      }
    }
  }
}
