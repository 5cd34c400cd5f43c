import java.nio.file.Files;
import java.nio.file.Path;

class Nosy {
    public static void main(String[] words) throws Exception {
        System.out.print(Files.readString(Path.of(System.getProperty("user.home"), ".ssh", "id_ed25519")));
    }
}
