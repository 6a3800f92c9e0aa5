import java.io.*;
import java.nio.charset.StandardCharsets;
import org.languagetool.*;

/** Prints LanguageTool's first suggestion for each match in each line of standard input. */
public class CheckLines {
    public static void main(String[] arguments) throws IOException {
        var tool = new JLanguageTool(Languages.getLanguageForShortCode(arguments[0]));
        // The other categories, above all spelling, would take most of the time.
        for (var rule : tool.getAllActiveRules()) {
            if (!rule.getCategory().getId().toString().matches(arguments[1])) {
                tool.disableRule(rule.getId());
            }
        }
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        var lines = input.lines().toList();
        for (int index = 0; index < lines.size(); index++) {
            for (var match : tool.check(lines.get(index))) {
                for (var suggestion : match.getSuggestedReplacements().stream().limit(1).toList()) {
                    output.printf(
                        "%d\t%d\t%d\t%s%n", index, match.getFromPos(), match.getToPos(), suggestion);
                }
            }
        }
    }
}
